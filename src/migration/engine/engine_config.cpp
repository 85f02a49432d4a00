#include "migration/engine/engine_config.hpp"

#include <unistd.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "io/os/file.hpp"

namespace shoal::migration {
namespace {

std::string original_of(const std::string& config_file) { return config_file + ".before-shoal"; }
// Exists in place of the original if the user had no file.
std::string absence_marker_of(const std::string& config_file) { return config_file + ".absent-before-shoal"; }

// The engine takes a missing or empty file, and a byte order mark.
Result<Json> read_config(const std::string& config_file) {
  auto text = io::read_file(config_file);
  if (failed_with(text, ErrorKind::not_found)) text = "";
  if (!text) return propagate(text);
  const std::string_view content = without_byte_order_mark(*text);
  auto config = Json::parse(trim(content).empty() ? "{}" : content);
  if (config) return config;
  return fail(ErrorKind::invalid, "{} is not valid JSON, so the engine could not start again; correct it", config_file);
}

Result<> keep_original(const std::string& config_file) {
  if (io::exists(original_of(config_file)) || io::exists(absence_marker_of(config_file))) return {};
  if (::link(config_file.c_str(), original_of(config_file).c_str()) == 0) return {};
  if (errno != ENOENT) return fail_errno("keeping a copy of " + config_file);
  const auto made = io::make_dir(io::parent_dir(config_file), 0755);
  return made ? io::replace_file(absence_marker_of(config_file), "", {.durable = true}) : made;
}

}  // namespace

Result<> check_can_override(const std::string& config_file) {
  if (const auto config = read_config(config_file); !config) return propagate(config);
  if (::access(io::parent_dir(config_file).c_str(), W_OK) == 0 || errno == ENOENT) return {};
  return fail(ErrorKind::unsupported,
              "{} cannot be changed, so the engine cannot keep its containers through a restart; make it writable",
              config_file);
}

Result<> override_live_restore(const std::string& config_file, bool is_on) {
  auto config = read_config(config_file);
  if (!config) return propagate(config);
  config->set("live-restore", is_on);
  const auto kept = keep_original(config_file);
  return kept ? io::replace_file(config_file, config->dump(), {.durable = true}) : kept;
}

Result<> check_allows_swarm(const std::string& config_file) {
  if (io::exists(absence_marker_of(config_file))) return {};
  const auto config = read_config(io::exists(original_of(config_file)) ? original_of(config_file) : config_file);
  if (!config) return propagate(config);
  if (!(*config)["live-restore"].boolean()) return {};
  return fail(ErrorKind::conflict, "{} turns on live-restore, with which Swarm does not start; remove that setting",
              config_file);
}

Result<> restore_config(const std::string& config_file) {
  if (io::exists(absence_marker_of(config_file))) {
    const auto removed = io::remove_all(config_file);
    return removed ? io::remove_all(absence_marker_of(config_file)) : removed;
  }
  if (!io::exists(original_of(config_file))) return {};
  const auto renamed = io::rename_durably(original_of(config_file), config_file);
  return renamed ? io::remove_all(original_of(config_file)) : renamed;  // Renaming one link to the other keeps both.
}

}  // namespace shoal::migration

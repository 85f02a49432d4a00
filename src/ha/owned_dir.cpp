#include "ha/owned_dir.hpp"

#include <filesystem>

#include "io/os/file.hpp"

namespace shoal::ha {
namespace {

constexpr std::string_view marker_name = "made-by-shoal";

std::string marker_in(const std::string& path) { return fmt::format("{}/{}", path, marker_name); }
std::string draft_path_of(const std::string& path) { return fmt::format("{}.{}", path, marker_name); }

// The marker stays, so that a removal which is interrupted can be finished later.
Result<> remove_contents(const std::string& path) {
  const auto names = io::list_dir(path);
  if (!names) return propagate(names);
  for (const std::string& name : *names) {
    if (name == marker_name) continue;
    if (auto removed = io::remove_all(fmt::format("{}/{}", path, name)); !removed) return removed;
  }
  return {};
}

bool holds_nothing(const std::string& path) {
  std::error_code ignored;
  const auto status = std::filesystem::symlink_status(path, ignored);
  if (!std::filesystem::is_directory(status)) return status.type() == std::filesystem::file_type::not_found;
  const auto names = io::list_dir(path);
  return names && names->empty();
}

}  // namespace

bool is_owned_dir(const std::string& path) { return io::exists(marker_in(path)); }

Result<> check_can_own_dir(const std::string& path) {
  if (is_owned_dir(path) || holds_nothing(path)) return {};
  return fail(ErrorKind::conflict,
              "a manager needs {}, which exists and was not made by Shoal; move it away, or start the daemon with "
              "another --data-dir",
              path);
}

Result<> adopt_dir(const std::string& path) {
  if (is_owned_dir(path)) return {};
  return io::replace_file(marker_in(path), "", {.durable = true});
}

Result<> reset_owned_dir(const std::string& path) {
  if (auto free = check_can_own_dir(path); !free) return free;
  if (is_owned_dir(path)) return remove_contents(path);
  // The directory gets its name only once it has its marker, so a kill never leaves it unmarked. The caller's next
  // step saves node.json in the same parent directory, which makes the rename durable.
  const std::string draft = draft_path_of(path);
  auto made = io::make_empty_dir(draft);
  if (made) made = adopt_dir(draft);
  if (!made) return made;
  std::error_code error;
  std::filesystem::rename(draft, path, error);
  if (error) return fail(ErrorKind::internal, "renaming {} to {}: {}", draft, path, error.message());
  return {};
}

Result<> remove_owned_dir(const std::string& path) {
  if (auto removed = io::remove_all(draft_path_of(path)); !removed) return removed;
  if (!is_owned_dir(path)) return {};
  const auto emptied = remove_contents(path);
  return emptied ? io::remove_all(path) : emptied;
}

}  // namespace shoal::ha

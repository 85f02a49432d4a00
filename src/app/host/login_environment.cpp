#include "app/host/login_environment.hpp"

#include <functional>

#include "base/text.hpp"
#include "io/os/file.hpp"

namespace shoal::app {
namespace {

constexpr const char* environment_path = "/etc/environment";
constexpr std::string_view marker = "# Added by `shoal default-endpoint on`, and removed by `off`.";

bool sets_docker_host(std::string_view line) {
  constexpr std::string_view keyword = "export ";
  line = trim(line);
  if (line.starts_with(keyword)) line = trim(line.substr(keyword.size()));
  return line.starts_with("DOCKER_HOST=");
}

Result<> edit_environment(const std::function<Result<std::string>(std::string_view)>& edit) {
  const std::string path = io::real_path(environment_path);
  auto text = io::read_file(path);
  if (failed_with(text, ErrorKind::not_found)) text = "";
  const auto edited = text ? edit(*text) : text;
  if (!edited) return propagate(edited);
  if (*edited == *text) return {};
  const auto written = io::replace_file(path, *edited, {.durable = true, .mode = 0644});
  if (!written) return fail(written.error().kind, "{}; run this as root", written.error().message);
  return {};
}

}  // namespace

std::string without_endpoint(std::string_view environment) {
  std::string kept;
  bool follows_marker = false;
  while (!environment.empty()) {
    const std::string_view line = environment.substr(0, std::min(environment.find('\n'), environment.size() - 1) + 1);
    environment.remove_prefix(line.size());
    const bool is_ours = std::exchange(follows_marker, trim(line) == marker) && sets_docker_host(line);
    if (!is_ours && !follows_marker) kept += line;
  }
  return kept;
}

Result<std::string> with_endpoint(std::string_view environment, std::string_view socket) {
  std::string text = without_endpoint(environment);
  for (const std::string_view line : split(text, '\n')) {
    if (sets_docker_host(line))
      return fail(ErrorKind::conflict, "/etc/environment sets DOCKER_HOST already; remove that line first");
  }
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  return fmt::format("{}{}\nDOCKER_HOST=unix://{}\n", text, marker, socket);
}

bool has_login_endpoint() { return io::read_file(environment_path).value_or("").contains(marker); }

Result<> set_login_endpoint(const std::string& socket) {
  return edit_environment([&](std::string_view text) { return with_endpoint(text, socket); });
}

Result<> unset_login_endpoint() { return edit_environment(without_endpoint); }

}  // namespace shoal::app

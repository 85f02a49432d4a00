#include "app/node/damaged_files.hpp"

#include <filesystem>

#include "io/os/file.hpp"

namespace shoal::app {

Result<std::string> set_aside(const std::string& data_dir, const std::vector<std::string>& paths) {
  if (const auto made = io::make_dir(damaged_dir_of(data_dir)); !made) return propagate(made);
  std::string target;
  for (int number = 1; target.empty() || io::exists(target); ++number)
    target = fmt::format("{}/{}", damaged_dir_of(data_dir), number);
  if (const auto made = io::make_empty_dir(target); !made) return propagate(made);
  for (const std::string& path : paths) {
    std::error_code error;
    std::filesystem::rename(path, target / std::filesystem::path{path}.filename(), error);
    if (error && error != std::errc::no_such_file_or_directory)
      return fail(ErrorKind::internal, "moving {} to {}: {}", path, target, error.message());
  }
  return target;
}

std::optional<Finding> examine_damaged_dir(const std::string& data_dir) {
  const std::string dir = damaged_dir_of(data_dir);
  if (io::list_dir(dir).value_or(std::vector<std::string>{}).empty()) return std::nullopt;
  return Finding{.subject = "disk",
                 .cause = fmt::format("files of this node were damaged, and are kept in {}", dir),
                 .remedy = "check the disk, and delete that directory once you need nothing from it, as it holds keys"};
}

}  // namespace shoal::app

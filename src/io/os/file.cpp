// What the standard library can do on every system.
#include "io/os/file.hpp"

#include <filesystem>

#include "io/os/file_error.hpp"

namespace shoal::io {

namespace fs = std::filesystem;

Result<std::vector<std::string>> list_dir(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry{path, error}; !error && entry != fs::directory_iterator{}; entry.increment(error)) {
    names.push_back(entry->path().filename().string());
  }
  if (error) return fail_file("listing", path, error);
  return names;
}

Result<> copy_dir(const std::string& from, const std::string& to) {
  std::error_code error;
  fs::copy(from, to, fs::copy_options::recursive, error);
  if (error) return fail_file("copying", from, error);
  return {};
}

Result<> remove_all(const std::string& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (error) return fail_file("removing", path, error);
  return {};
}

bool is_regular_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::string parent_dir(const std::string& path) {
  const fs::path parent = fs::path{path}.parent_path();
  return parent.empty() ? "." : parent.string();
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : real.string();
}

}  // namespace shoal::io

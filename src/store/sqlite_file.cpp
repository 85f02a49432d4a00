// Checks a SQLite file from outside. SQLite itself would take a missing or empty file for a new database, and delete
// the write-ahead log beside it.
#include <array>
#include <filesystem>
#include <fstream>

#include "store/backend.hpp"

namespace shoal::store {

Result<> check_sqlite_file(const std::string& path) {
  constexpr std::string_view magic = "SQLite format 3";
  constexpr std::uintmax_t min_page_size = 512;
  const auto unusable = [&](std::string_view harm) { return fail(ErrorKind::internal, "{} {}", path, harm); };
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::no_such_file_or_directory) return unusable("is missing");
  if (error) return unusable("cannot be read: " + error.message());
  if (size == 0) return unusable("is empty");

  std::array<char, 32> buffer{};
  std::ifstream file{path, std::ios::binary};
  file.read(buffer.data(), buffer.size());
  if (!file.is_open() || file.bad()) return fail_errno(path + " cannot be read");
  const std::string_view start{buffer.data(), static_cast<std::size_t>(file.gcount())};
  if (!start.contains(magic)) return unusable("is not a SQLite database");
  if (!start.starts_with(magic) || size % min_page_size != 0)
    return unusable("is cut short, or was changed as if it were text, since its size is no whole number of pages");
  return {};
}

}  // namespace shoal::store

#include "app/node/disk_finding.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace shoal::app {
namespace {

// A commit to SQLite writes several pages, so it fails a little before the last byte is used.
constexpr std::uintmax_t min_free_space = std::uintmax_t{256} << 10;

}  // namespace

std::optional<Finding> examine_disk(const std::string& data_dir) {
  std::error_code error;
  const std::uintmax_t available = std::filesystem::space(data_dir, error).available;
  if (error || available >= min_free_space) return std::nullopt;
  return Finding{.subject = "disk",
                 .cause = fmt::format("the disk that holds {} is full, so changes cannot be stored", data_dir),
                 .remedy = "free some space on that disk without deleting Shoal's files, and work resumes by itself"};
}

}  // namespace shoal::app

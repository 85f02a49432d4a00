#include "io/os/file_tree.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <map>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "io/os/file.hpp"
#include "io/os/file_error.hpp"

namespace shoal::io {
namespace {

constexpr std::uint64_t archive_size_per_entry = 1536;
constexpr std::uint64_t stat_block_size = 512;
constexpr off_t digest_block_size = off_t{64} << 10;

using TreeVisitor = std::function<Result<>(const std::string& path, const struct stat& status)>;

Failure stopped_reading() { return fail(ErrorKind::unavailable, "reading the files was cancelled"); }

// In the order of the names, and each directory before its entries.
Result<> walk_tree(const std::string& root, const std::stop_token& stop, const TreeVisitor& visit) {
  std::vector<std::string> pending{root};
  while (!pending.empty()) {
    if (stop.stop_requested()) return stopped_reading();
    const std::string path = std::move(pending.back());
    pending.pop_back();
    struct stat status{};
    const bool exists = ::lstat(path.c_str(), &status) == 0;
    if (!exists && errno != ENOENT) return fail_file("reading", path);
    if (!exists || S_ISSOCK(status.st_mode)) continue;
    if (auto visited = visit(path, status); !visited) return visited;
    auto names = S_ISDIR(status.st_mode) ? list_dir(path) : std::vector<std::string>{};
    if (failed_with(names, ErrorKind::not_found)) continue;
    if (!names) return propagate(names);
    std::ranges::sort(*names, std::greater{});
    for (const std::string& name : *names) pending.push_back(fmt::format("{}/{}", path, name));
  }
  return {};
}

class TreeDigest {
 public:
  TreeDigest(std::size_t root_size, std::stop_token stop) : root_size_(root_size), stop_(std::move(stop)) {
    EVP_DigestInit_ex(hash_.get(), EVP_sha256(), nullptr);
  }

  Result<> add_entry(const std::string& path, const struct stat& status) {
    const std::string name = path.substr(root_size_);
    add(fmt::format("entry {:o} {} {} {} {}", status.st_mode, status.st_uid, status.st_gid, status.st_rdev, name));
    if (!S_ISDIR(status.st_mode) && status.st_nlink > 1) {
      const auto [first, is_new] = hard_links_.try_emplace({status.st_dev, status.st_ino}, name);
      if (!is_new) {
        add("hard link " + first->second);
        return {};
      }
    }
    if (auto added = add_attributes(path); !added) return added;
    if (S_ISREG(status.st_mode)) return add_content(path, status);
    std::error_code error;
    if (S_ISLNK(status.st_mode)) add("link " + std::filesystem::read_symlink(path, error).string());
    if (error) return fail(ErrorKind::internal, "reading the link {}: {}", path, error.message());
    return {};
  }

  std::string finish() {
    std::string digest(static_cast<std::size_t>(EVP_MD_get_size(EVP_sha256())), '\0');
    EVP_DigestFinal_ex(hash_.get(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
    return to_base64(digest);
  }

 private:
  void add(std::string_view part) {
    const std::string length = fmt::format("{}:", part.size());
    EVP_DigestUpdate(hash_.get(), length.data(), length.size());
    EVP_DigestUpdate(hash_.get(), part.data(), part.size());
  }

  Result<> add_attributes(const std::string& path) {
    const ssize_t listed = ::llistxattr(path.c_str(), buffer_.data(), buffer_.size());
    if (listed < 0) return errno == ENOTSUP ? Result<>{} : fail_file("listing the attributes of", path);
    const std::string list = buffer_.substr(0, static_cast<std::size_t>(listed));
    std::vector<std::string_view> names = split(list, '\0');
    std::ranges::sort(names);
    for (const std::string_view name : names) {
      if (name.empty() || name == "security.selinux") continue;
      const ssize_t size = ::lgetxattr(path.c_str(), std::string{name}.c_str(), buffer_.data(), buffer_.size());
      if (size < 0) return fail_file("reading an attribute of", path);
      add(fmt::format("attribute {}", name));
      add({buffer_.data(), static_cast<std::size_t>(size)});
    }
    return {};
  }

  // Adds each block that is not all zeros, with its offset. Holes are skipped without being read.
  Result<> add_content(const std::string& path, const struct stat& status) {
    add(fmt::format("file {} {}", status.st_size, status.st_mtim.tv_sec));
    const Fd file{::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
    if (!file) return fail_file("opening", path);
    for (off_t at = 0; at < status.st_size; at += digest_block_size) {
      if (stop_.stop_requested()) return stopped_reading();
      const off_t data = ::lseek(file.get(), at, SEEK_DATA);
      if (data < 0) return errno == ENXIO ? Result<>{} : fail_file("reading", path);
      at = data - data % digest_block_size;
      const ssize_t size = ::pread(file.get(), buffer_.data(), digest_block_size, at);
      if (size < 0) return fail_file("reading", path);
      const std::string_view block{buffer_.data(), static_cast<std::size_t>(size)};
      if (block.find_first_not_of('\0') == std::string_view::npos) continue;
      add(fmt::format("block {}", at));
      add(block);
    }
    return {};
  }

  std::size_t root_size_;
  std::stop_token stop_;
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  std::string buffer_ = std::string(std::max<std::size_t>(XATTR_SIZE_MAX, digest_block_size), '\0');
  std::map<std::pair<dev_t, ino_t>, std::string> hard_links_;  // The first name of each file that has several.
};

}  // namespace

Result<std::uint64_t> measure_tree(const std::string& root, const std::stop_token& stop) {
  std::uint64_t size = 0;
  const auto walked = walk_tree(root, stop, [&size](const std::string& /*path*/, const struct stat& status) {
    const std::uint64_t stored = std::min<std::uint64_t>(status.st_size, status.st_blocks * stat_block_size);
    size += archive_size_per_entry + (S_ISREG(status.st_mode) ? stored / std::max<nlink_t>(status.st_nlink, 1) : 0);
    return Result<>{};
  });
  if (!walked) return propagate(walked);
  return size;
}

Result<std::string> digest_tree(const std::string& root, const std::stop_token& stop) {
  TreeDigest digest{root.size(), stop};
  const auto walked = walk_tree(root, stop, std::bind_front(&TreeDigest::add_entry, &digest));
  if (!walked) return propagate(walked);
  return digest.finish();
}

Result<> move_tree_durably(const std::string& from, const std::string& to) {
  const Fd dir{::open(from.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!dir || ::syncfs(dir.get()) != 0) return fail_file("writing out", from);
  if (::rename(from.c_str(), to.c_str()) != 0) return fail_file("replacing", to);
  if (::mkdir(from.c_str(), 0700) != 0 || ::syncfs(dir.get()) != 0) return fail_file("writing out", to);
  return {};
}

}  // namespace shoal::io

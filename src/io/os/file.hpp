// Files and directories. Every call blocks, so run the slow ones on a Worker. What is missing fails as `not_found`.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace shoal::io {

// Owns a file descriptor.
class Fd {
 public:
  explicit Fd(int fd = -1) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_;
};

[[nodiscard]] Result<std::string> read_file(const std::string& path);

struct FileOptions {
  bool durable = false;  // Whether it must survive a power cut that follows at once.
  std::uint32_t mode = 0600;
  std::uint32_t owner = -1;  // By default, the process's own.
  std::uint32_t group = -1;
};

// Readers see the old content or the new, never a part.
[[nodiscard]] Result<> replace_file(const std::string& path, std::string_view data, const FileOptions& options = {});

// Keeps the file's inode, so that a bind mount of it shows the new content. It must exist. Linux only.
[[nodiscard]] Result<> overwrite_file(const std::string& path, std::string_view data);

// For keys: durable, and only for the owner. On Windows, DPAPI also binds the content to this machine.
[[nodiscard]] Result<> replace_secret_file(const std::string& path, std::string_view data);
[[nodiscard]] Result<std::string> read_secret_file(const std::string& path);

// Makes missing parents too. The mode is given to the last directory, if it is new. On Windows it is instead
// always left to SYSTEM and the administrators.
[[nodiscard]] Result<> make_dir(const std::string& path, std::uint32_t mode = 0700);
// Makes a directory whose files stay in memory and never reach a disk. Windows has none, and makes a plain one.
[[nodiscard]] Result<> make_memory_dir(const std::string& path);
[[nodiscard]] Result<> remove_memory_dir(const std::string& path);
[[nodiscard]] Result<std::vector<std::string>> list_dir(const std::string& path);
// Removes whatever was there first. It survives a power cut.
[[nodiscard]] Result<> make_empty_dir(const std::string& path);
[[nodiscard]] Result<> copy_dir(const std::string& from, const std::string& to);
// Within one file system. It survives a power cut.
[[nodiscard]] Result<> rename_durably(const std::string& from, const std::string& to);
// Succeeds if nothing is there.
[[nodiscard]] Result<> remove_all(const std::string& path);

bool exists(const std::string& path);
bool is_regular_file(const std::string& path);
bool is_socket(const std::string& path);
std::string parent_dir(const std::string& path);
// With every link followed, as far as the path exists.
std::string real_path(const std::string& path);

// Leaves reading and writing to the owner, and to `group` if there is one of that name.
[[nodiscard]] Result<> restrict_to_group(const std::string& path, const std::string& group);

// Held until the Fd is closed or the process ends. Fails as `conflict` if another process holds it.
[[nodiscard]] Result<Fd> lock_file(const std::string& path);

}  // namespace shoal::io

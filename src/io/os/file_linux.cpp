#include <fcntl.h>
#include <grp.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <array>
#include <filesystem>

#include "io/os/file.hpp"
#include "io/os/file_error.hpp"

namespace shoal::io {
namespace {

namespace fs = std::filesystem;

Result<> write_all(const Fd& file, const std::string& path, std::string_view data) {
  while (!data.empty()) {
    const ssize_t written = ::write(file.get(), data.data(), data.size());
    if (written < 0 && errno != EINTR) return fail_file("writing", path);
    if (written > 0) data.remove_prefix(static_cast<std::size_t>(written));
  }
  return {};
}

Result<> write_new_file(const std::string& path, std::string_view data, const FileOptions& options) {
  const Fd file{::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600)};
  if (!file) return fail_file("creating", path);
  if (auto written = write_all(file, path, data); !written) return written;
  if (::fchown(file.get(), options.owner, options.group) != 0) return fail_file("setting the owner of", path);
  if (::fchmod(file.get(), options.mode) != 0) return fail_file("setting the mode of", path);
  if (options.durable && ::fsync(file.get()) != 0) return fail_file("syncing", path);
  return {};
}

Result<> sync_dir(const std::string& path) {
  const Fd dir{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  if (!dir || ::fsync(dir.get()) != 0) return fail_file("syncing", path);
  return {};
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

Result<std::string> read_file(const std::string& path) {
  const Fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return fail_file("opening", path);
  std::string data;
  std::array<char, 16384> buffer{};
  while (true) {
    const ssize_t size = ::read(file.get(), buffer.data(), buffer.size());
    if (size == 0) return data;
    if (size < 0 && errno != EINTR) return fail_file("reading", path);
    if (size > 0) data.append(buffer.data(), static_cast<std::size_t>(size));
  }
}

Result<> replace_file(const std::string& path, std::string_view data, const FileOptions& options) {
  const std::string draft = path + ".new";
  auto replaced = write_new_file(draft, data, options);
  if (replaced && ::rename(draft.c_str(), path.c_str()) != 0) replaced = fail_file("replacing", path);
  if (!replaced) ::unlink(draft.c_str());
  return replaced && options.durable ? sync_dir(parent_dir(path)) : replaced;
}

// It is cut to length afterwards, so that no reader finds it empty.
Result<> overwrite_file(const std::string& path, std::string_view data) {
  const Fd file{::open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC)};
  if (!file) return fail_file("opening", path);
  if (auto written = write_all(file, path, data); !written) return written;
  if (::ftruncate(file.get(), std::ssize(data)) != 0) return fail_file("writing", path);
  return {};
}

Result<std::string> read_secret_file(const std::string& path) { return read_file(path); }

Result<> replace_secret_file(const std::string& path, std::string_view data) {
  return replace_file(path, data, {.durable = true});
}

Result<> make_dir(const std::string& path, std::uint32_t mode) {
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, static_cast<fs::perms>(mode), error);
  if (error) return fail_file("making the folder", path, error);
  return {};
}

Result<> make_memory_dir(const std::string& path) {
  if (auto made = make_dir(path); !made) return made;
  struct statfs system{};
  if (::statfs(path.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC) return {};
  if (::mount("shoal", path.c_str(), "tmpfs", MS_NODEV | MS_NOSUID, "mode=0700") != 0) {
    return fail_file("mounting a tmpfs on", path);
  }
  return {};
}

Result<> remove_memory_dir(const std::string& path) {
  ::umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);  // It may have needed no mount.
  return remove_all(path);
}

Result<> make_empty_dir(const std::string& path) {
  if (auto removed = remove_all(path); !removed) return removed;
  if (auto made = make_dir(path); !made) return made;
  return sync_dir(parent_dir(path));
}

Result<> rename_durably(const std::string& from, const std::string& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) return fail_file("renaming", from);
  return sync_dir(parent_dir(to));
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_socket(const std::string& path) {
  std::error_code ignored;
  return fs::is_socket(path, ignored);
}

Result<> restrict_to_group(const std::string& path, const std::string& group) {
  struct group entry{};
  struct group* found = nullptr;
  std::vector<char> buffer(65536);  // The entry lists every member.
  if (!group.empty()) ::getgrnam_r(group.c_str(), &entry, buffer.data(), buffer.size(), &found);
  if (found != nullptr && ::chown(path.c_str(), -1, found->gr_gid) != 0) return fail_file("setting the group of", path);
  if (::chmod(path.c_str(), found != nullptr ? 0660 : 0600) != 0) return fail_file("setting the mode of", path);
  return {};
}

Result<Fd> lock_file(const std::string& path) {
  Fd file{::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
  if (!file) return fail_file("opening", path);
  if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno == EWOULDBLOCK) return fail(ErrorKind::conflict, "another process holds {}", path);
  return fail_file("locking", path);
}

}  // namespace shoal::io

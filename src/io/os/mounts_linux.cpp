#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

#include "io/os/file.hpp"
#include "io/os/mounts.hpp"

namespace shoal::io {
namespace {

constexpr unsigned int move_mount_beneath = 0x200;  // From Linux 6.5, which is newer than our headers.

// glibc has functions for these two system calls only from 2.36.
Fd clone_mount(const std::string& path) {
  return Fd{static_cast<int>(::syscall(SYS_open_tree, AT_FDCWD, path.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC))};
}

bool attach_mount(const Fd& mount, const char* target, unsigned int flags) {
  return ::syscall(SYS_move_mount, mount.get(), "", AT_FDCWD, target, MOVE_MOUNT_F_EMPTY_PATH | flags) == 0;
}

// Moves the calling thread into the container's mount namespace for good. Its root is then the container's, so no
// symbolic link there can lead outside.
Result<> enter_and_renew(const SocketMount& mount, const std::string& socket) {
  const Fd space{::open(fmt::format("/proc/{}/ns/mnt", mount.pid).c_str(), O_RDONLY | O_CLOEXEC)};
  if (!space) return errno == ENOENT ? Result<>{} : fail_errno("opening its mount namespace");
  const Fd fresh = clone_mount(socket);
  const Failure unprepared = fail_errno("preparing a mount of " + socket);
  if (::unshare(CLONE_FS) != 0 || ::setns(space.get(), CLONE_NEWNS) != 0) return fail_errno("entering its mounts");

  const char* target = mount.target.c_str();
  struct stat status{};
  if (::lstat(target, &status) != 0) return {};
  const bool is_stale = S_ISSOCK(status.st_mode) && (status.st_nlink == 0 || mount.replaces_any);
  const bool is_bare = S_ISREG(status.st_mode);  // An earlier attempt got only halfway.
  if (!is_stale && !is_bare) return {};
  if (!fresh) return unprepared;
  // Nothing can be mounted on a deleted file. Going beneath it leaves no moment in which the bare path shows.
  const bool is_attached = is_stale && attach_mount(fresh, target, move_mount_beneath);
  if (is_stale && ::umount2(target, MNT_DETACH | UMOUNT_NOFOLLOW) != 0) return fail_errno("unmounting " + mount.target);
  if ((!is_attached && !attach_mount(fresh, target, 0)) ||
      ::mount(nullptr, target, nullptr, MS_PRIVATE, nullptr) != 0 ||
      (mount.read_only && ::mount(nullptr, target, nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY, nullptr) != 0)) {
    return fail_errno("mounting " + mount.target);
  }
  return {};
}

}  // namespace

Result<> renew_socket_mount(const SocketMount& mount, const std::string& socket) {
  Result<> outcome;
  std::thread{[&] { outcome = enter_and_renew(mount, socket); }}.join();
  return outcome;
}

}  // namespace shoal::io

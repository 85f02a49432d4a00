#include "network/linux/kernel/namespace.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace shoal::network {
namespace {

constexpr const char* own_namespace = "/proc/thread-self/ns/net";

// Runs `action`, which may move the thread, and then moves the thread back.
Result<> with_namespace_restored(const std::function<Result<>()>& action) {
  const io::Fd original{::open(own_namespace, O_RDONLY | O_CLOEXEC)};
  if (!original) return fail_errno("opening this thread's network namespace");
  auto result = action();
  expect(::setns(original.get(), CLONE_NEWNET) == 0, "a thread can return to its own network namespace");
  return result;
}

Result<> mount_new_namespace(const std::string& path) {
  if (::unshare(CLONE_NEWNET) != 0) return fail_errno("creating a network namespace");
  if (::mount(own_namespace, path.c_str(), nullptr, MS_BIND, nullptr) != 0) return fail_errno("mounting " + path);
  return {};
}

}  // namespace

Result<Namespace> Namespace::open(const std::string& path) {
  io::Fd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file && errno != ENOENT) return fail_errno("opening " + path);
  struct statfs system{};
  if (!file || ::fstatfs(file.get(), &system) != 0 || system.f_type != NSFS_MAGIC) {
    return fail(ErrorKind::not_found, "no network namespace is mounted at {}", path);
  }
  return Namespace{std::move(file)};
}

Result<Namespace> Namespace::open_or_create(const std::string& path) {
  if (auto present = open(path); !failed_with(present, ErrorKind::not_found)) return present;
  auto made = io::make_dir(io::parent_dir(path));
  if (made) made = io::replace_file(path, "");
  if (made) made = with_namespace_restored([&] { return mount_new_namespace(path); });
  if (!made) return propagate(made);
  return open(path);
}

Result<Namespace> Namespace::create_scratch() {
  io::Fd file;
  const auto made = with_namespace_restored([&]() -> Result<> {
    if (::unshare(CLONE_NEWNET) == 0) file = io::Fd{::open(own_namespace, O_RDONLY | O_CLOEXEC)};
    return file ? Result<>{} : fail_errno("creating a network namespace");
  });
  if (!made) return propagate(made);
  return Namespace{std::move(file)};
}

Result<> Namespace::remove(const std::string& path) {
  if (::umount2(path.c_str(), MNT_DETACH) != 0 && errno != ENOENT && errno != EINVAL) {
    return fail_errno("unmounting " + path);
  }
  return io::remove_all(path);
}

Result<> Namespace::run_inside(const std::function<void()>& action) const {
  return with_namespace_restored([&]() -> Result<> {
    if (::setns(file_.get(), CLONE_NEWNET) != 0) return fail_errno("entering a network namespace");
    action();
    return {};
  });
}

Result<> set_parameters(const std::vector<Parameter>& parameters) {
  for (const Parameter& parameter : parameters) {
    const std::string path = "/proc/sys/net/" + parameter.name;
    const std::string text = std::to_string(parameter.value);
    const io::Fd file{::open(path.c_str(), O_WRONLY | O_CLOEXEC)};
    if (!file || ::write(file.get(), text.data(), text.size()) < 0) return fail_errno("writing " + path);
  }
  return {};
}

}  // namespace shoal::network

#include "app/platform.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdlib>

#include "io/os/file.hpp"

namespace shoal::app {
namespace {

Failure not_windows() {
  return fail(ErrorKind::unsupported, "that is for Windows; here, have systemd run `shoal daemon`");
}

Result<> copy_with_owner(const std::string& from, const std::string& to) {
  struct stat status{};
  if (::stat(from.c_str(), &status) != 0) return fail_errno("reading " + from);
  const auto data = io::read_file(from);
  if (!data) return propagate(data);
  return io::replace_file(to, *data, {.mode = status.st_mode & 0777, .owner = status.st_uid, .group = status.st_gid});
}

// Idempotent, so that the next daemon finishes the move if this one is killed at any step.
Result<> move_files_of_task(const std::string& from, const std::string& to) {
  struct stat status{};
  if (::lstat(from.c_str(), &status) != 0) return fail_errno("reading " + from);
  if (S_ISLNK(status.st_mode)) return io::exists(from) ? Result<>{} : io::remove_all(from);
  const auto names = io::list_dir(from);
  if (!names) return propagate(names);
  auto done = io::make_memory_dir(io::parent_dir(to));
  if (done) done = io::make_dir(to);
  for (const std::string& name : *names) {
    if (done) done = copy_with_owner(fmt::format("{}/{}", from, name), fmt::format("{}/{}", to, name));
  }
  if (done) done = io::remove_all(from);
  if (done && ::symlink(to.c_str(), from.c_str()) != 0) return fail_errno("linking " + from);
  return done;
}

}  // namespace

const Defaults& defaults() {
  static const Defaults values{"/var/lib/shoal", "/run/shoal/shoal.sock", "unix:///var/run/docker.sock", "router"};
  return values;
}

// The protocol of sd_notify(3), which is meant to be spoken without its library.
void announce_readiness() {
  const char* given = ::secure_getenv("NOTIFY_SOCKET");
  std::string path = given != nullptr ? given : "";
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) return;
  if (path.front() == '@') path.front() = '\0';
  path.copy(address.sun_path, path.size());
  constexpr std::string_view message = "READY=1";
  const io::Fd socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ::sendto(socket.get(), message.data(), message.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

Result<> move_task_files(const std::string& from, const std::string& to) {
  for (const std::string& task : io::list_dir(from).value_or(std::vector<std::string>{})) {
    auto moved = move_files_of_task(fmt::format("{}/{}", from, task), fmt::format("{}/{}", to, task));
    if (!moved) return moved;
  }
  return {};
}

Result<> register_service(std::vector<std::string> /*arguments*/) { return not_windows(); }

Result<> unregister_service() { return not_windows(); }

Result<> run_service(const std::string& /*data_dir*/, std::function<Result<>()> /*daemon*/) { return not_windows(); }

bool is_first_daemon_since_boot(const std::string& lock) { return !io::exists(lock); }

Result<std::string> describe_windows() { return not_windows(); }

Result<> check_is_for_administrators(const std::string& /*path*/) { return not_windows(); }

Result<std::size_t> count_hns_load_balancers() { return not_windows(); }

}  // namespace shoal::app

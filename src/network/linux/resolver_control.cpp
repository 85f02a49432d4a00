#include "network/linux/resolver_control.hpp"

#include <sys/stat.h>

#include "io/async/job.hpp"
#include "io/net/socket.hpp"
#include "io/os/file.hpp"

namespace shoal::network {
namespace {

Async<Result<>> request_exit(std::string path, std::string request) {
  auto running = co_await connect_to_resolver(path);
  if (running) {
    std::ignore = co_await running->stream->write(request);
    co_await io::until_closed(*running->stream);
  }
  co_return io::remove_all(path);
}

}  // namespace

std::string file_version(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{}:{}:{}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::string resolver_instance_id(const Dirs& dirs) {
  struct stat router{};
  ::stat(router_path(dirs).c_str(), &router);
  return fmt::format("{} {}\n", file_version("/proc/self/exe"), router.st_ino);
}

Async<Result<ResolverConnection>> connect_to_resolver(std::string path) {
  auto stream = co_await io::connect_local(path);
  if (!stream) co_return propagate(stream);
  auto instance = co_await (*stream)->read();
  if (!instance) co_return propagate(instance);
  if (instance->empty()) co_return fail(ErrorKind::unavailable, "the resolver hung up");
  co_return ResolverConnection{std::move(*stream), std::move(*instance)};
}

Async<Result<>> stop_resolver(const Dirs& dirs, std::string_view request) {
  return io::with_timeout(resolver_timeout, "stopping the resolver",
                          request_exit(resolver_socket_path(dirs), std::string{request}));
}

}  // namespace shoal::network

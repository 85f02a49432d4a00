#include "agent/engine/socket_mounts.hpp"

#include "base/id.hpp"
#include "engine/containers.hpp"
#include "io/async/sync.hpp"
#include "io/os/mounts.hpp"

namespace shoal::agent {
namespace {

// A container that was starting just as the socket was replaced has the old one, and is not listed as running yet.
constexpr Duration remount_check_interval = 10s;

Async<Result<>> renew_mount(engine::Client& engine, io::Worker& worker, Json container, Json mount) {
  const auto inspected = co_await engine::inspect_container(engine, container["Id"].string());
  if (!inspected) co_return propagate(inspected);
  if (!*inspected || (*inspected)->pid == 0) co_return {};
  const io::SocketMount place{(*inspected)->pid, mount["Destination"].string(), !mount["RW"].boolean()};
  auto renewal =
      worker.run([place, source = mount["Source"].string()] { return io::renew_socket_mount(place, source); });
  auto renewed = co_await renewal;
  co_return renewed;
}

}  // namespace

Async<Result<std::vector<std::string>>> renew_socket_mounts(engine::Client& engine, io::Worker& worker,
                                                            std::set<std::string> sockets) {
  auto listing = engine.call("GET", "/containers/json");
  const auto containers = co_await listing;
  if (!containers) co_return propagate(containers);
  std::vector<std::string> problems;
  for (const Json& container : containers->items()) {
    for (const Json& mount : container["Mounts"].items()) {
      const std::string& source = mount["Source"].string();
      if (!sockets.contains(source) && source != "/var/run/docker.sock" && source != "/run/docker.sock") continue;
      const auto renewed = co_await renew_mount(engine, worker, container, mount);
      if (renewed) continue;
      problems.push_back(fmt::format("container {} has the API socket of an earlier daemon: {}; restart that container",
                                     container["Id"].string().substr(0, short_id_length), renewed.error().message));
    }
  }
  co_return problems;
}

Async<> SocketMounts::run() {
  const Instant last_check = io::now() + remount_check_interval;
  io::Backoff backoff{200ms, 2s};
  while (true) {
    const bool is_last = io::now() >= last_check;
    const auto renewed = co_await renew_socket_mounts(engine_, worker_, sockets_);
    if (renewed) problems_ = *renewed;
    if (renewed && problems_.empty() && is_last) co_return;
    co_await io::sleep_for(renewed ? remount_check_interval : backoff.next());
  }
}

}  // namespace shoal::agent

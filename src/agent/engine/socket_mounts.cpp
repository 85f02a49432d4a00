#include "agent/engine/socket_mounts.hpp"

#include "base/id.hpp"
#include "engine/containers.hpp"
#include "io/async/sync.hpp"
#include "io/os/mounts.hpp"

namespace shoal::agent {
namespace {

// A container that was starting just as the socket was replaced has the old one, and is not listed as running yet.
constexpr Duration remount_check_interval = 10s;

}  // namespace

Async<> SocketMounts::run() {
  const Instant last_check = io::now() + remount_check_interval;
  io::Backoff backoff{200ms, 2s};
  while (true) {
    const bool is_last = io::now() >= last_check;
    const auto renewed = co_await renew_all();
    if (renewed && problems_.empty() && is_last) co_return;
    co_await io::sleep_for(renewed ? remount_check_interval : backoff.next());
  }
}

Async<Result<>> SocketMounts::renew_all() {
  auto listing = engine_.call("GET", "/containers/json");
  const auto containers = co_await listing;
  if (!containers) co_return propagate(containers);
  std::vector<std::string> problems;
  for (const Json& container : containers->items()) {
    for (const Json& mount : container["Mounts"].items()) {
      if (mount["Source"].string() != socket_) continue;
      const auto renewed = co_await renew(container, mount);
      if (renewed) continue;
      problems.push_back(fmt::format("container {} has the API socket of an earlier daemon: {}; restart that container",
                                     container["Id"].string().substr(0, short_id_length), renewed.error().message));
    }
  }
  problems_ = std::move(problems);
  co_return {};
}

Async<Result<>> SocketMounts::renew(Json container, Json mount) {
  const auto inspected = co_await engine::inspect_container(engine_, container["Id"].string());
  if (!inspected) co_return propagate(inspected);
  if (!*inspected || (*inspected)->pid == 0) co_return {};
  const io::SocketMount place{(*inspected)->pid, mount["Destination"].string(), !mount["RW"].boolean()};
  auto renewal = worker_.run([this, place] { return io::renew_socket_mount(place, socket_); });
  auto renewed = co_await renewal;
  co_return renewed;
}

}  // namespace shoal::agent

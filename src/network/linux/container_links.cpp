#include "network/linux/container_links.hpp"

#include "base/log.hpp"
#include "network/linux/local_interface.hpp"

namespace shoal::network {

// Runs `call` on the worker thread, with the router and the names of one endpoint's veth pair.
template <class Call, class Outcome>
Async<Outcome> ContainerLinks::with_links(const std::string& id, Call call) {
  return worker_.run([&router = router_, names = task_link_names(id), call]() -> Outcome {
    if (!names) return propagate(names);
    if (!router) return fail(ErrorKind::unavailable, "this node has no router; see the warnings of `docker info`");
    return call(*router, *names);
  });
}

Async<Result<>> ContainerLinks::create(std::string id, Ipv4 address, std::string interface_name) {
  const Ptr<Topology> topology = owner_.topology();
  const auto local = find_local_interface(address, topology.get());
  if (!local) co_return propagate(local);
  if (const auto usable = owner_.check_usable(*local->interface); !usable) co_return usable;
  const auto attach = [address, mtu = task_mtu(*local->network), topology](Router& router, const TaskLinkNames& names) {
    return router.attach(names, address, mtu, topology);
  };
  const auto attached = co_await with_links(id, attach);
  if (!attached) co_return attached;
  if (!interface_name.empty()) pending_names_[id] = {.address = address, .name = interface_name};
  owner_.note_linked(address);
  co_return Result<>{};
}

Async<Result<Attachment>> ContainerLinks::join(std::string id, std::string sandbox) {
  const auto record = [sandbox](Router& router, const TaskLinkNames& names) {
    return router.link_manager().join(names, sandbox);
  };
  const auto address = co_await with_links(id, record);
  if (!address) co_return propagate(address);
  const auto problems = co_await resolver_.sync_containers(resolver_timeout);
  if (!problems) co_return propagate(problems);
  if (problems->contains(sandbox)) co_return fail(ErrorKind::internal, "{}", problems->at(sandbox));

  const Ptr<Topology> topology = owner_.topology();
  const auto local = find_local_interface(*address, topology.get());
  if (!local) co_return propagate(local);
  auto checking = owner_.check_host_ports(*local->endpoint);
  const auto published = co_await checking;
  if (!published) co_return propagate(published);
  Attachment attachment = make_attachment(*local, task_link_names(id)->in_host);
  if (const auto named = choose_name_prefix(id, sandbox, attachment); !named) co_return propagate(named);
  hosts_files_.note_joined(id, sandbox, *address);
  co_return attachment;
}

Result<> ContainerLinks::choose_name_prefix(const std::string& id, const std::string& sandbox, Attachment& attachment) {
  // An engine before 28 has not made the container's namespace yet, and ignores the name on Swarm too.
  if (!io::exists(sandbox)) pending_names_.erase(id);
  const auto pending = pending_names_.find(id);
  if (pending == pending_names_.end()) return {};
  auto prefix = prefix_for_interface(pending->second.name, pending->second.address);
  if (!prefix) return propagate(prefix);
  attachment.name_prefix = std::move(*prefix);
  pending->second.sandbox = sandbox;
  return {};
}

Async<> ContainerLinks::note_queried(std::string id) {
  const auto corrected = co_await hosts_files_.correct(id);
  if (!corrected) log::warning("a container's /etc/hosts may lack its IPv4 address: {}", corrected.error().message);
  const auto pending = pending_names_.find(id);
  if (pending == pending_names_.end() || pending->second.sandbox.empty()) co_return;
  const InterfaceName wanted = std::move(pending_names_.extract(pending).mapped());
  const auto rename = [wanted] { return rename_interface(wanted); };
  const auto renamed = co_await worker_.run(rename);
  if (!renamed) log::warning("the link at {} is not named as asked: {}", wanted.address, renamed.error().message);
}

Async<> ContainerLinks::destroy(std::string id) {
  pending_names_.erase(id);
  const auto withdrawn = co_await hosts_files_.withdraw(id);
  if (!withdrawn) log::debug("leaving an address in a container's /etc/hosts: {}", withdrawn.error().message);
  const auto detach = [](Router& router, const TaskLinkNames& names) { return router.detach(names); };
  const auto detached = co_await with_links(id, detach);
  if (!detached) log::debug("leaving a link to the next check: {}", detached.error().message);
  has_destroyed_links_ = true;
}

Async<> ContainerLinks::release_disconnected() {
  if (!resolver_.is_running() || !std::exchange(has_destroyed_links_, false)) co_return;
  const auto synced = co_await resolver_.sync_containers(resolver_prompt_timeout);
  if (!synced) has_destroyed_links_ = true;
}

}  // namespace shoal::network

#include "agent/set_up.hpp"

#include <algorithm>

#include "agent/links.hpp"
#include "agent/volume_check.hpp"
#include "model/backing.hpp"

namespace shoal::agent {
namespace {

Result<std::vector<Link>> links_for(const Workshop& workshop, const Order& order) {
  return links_of(order.task, order.blueprint, order.view->topology, workshop.data_plane);
}

bool copies_files(const Workshop& workshop, const NodeDescription& node) {
  return workshop.copies_files || node.platform.os == "windows";
}

Result<Json> compose(const Workshop& workshop, const Order& order, const TemplateScope& scope, Fittings fittings) {
  const auto container = expand_container(scope);
  if (!container) return pass_on(container);
  auto links = links_for(workshop, order);
  if (!links) return pass_on(links);

  fittings.links = std::move(*links);
  fittings.default_log_driver = order.view->topology.settings.default_log_driver;
  if (container->dns) fittings.nameservers = container->dns->nameservers;
  if (!order.task.interfaces.empty()) fittings.nameservers = workshop.data_plane.nameservers(fittings.nameservers);
  if (container->privileges && container->privileges->credential_spec) {
    const Blob* config = find_in(order.view->blobs, BlobId{container->privileges->credential_spec->config});
    if (config != nullptr) fittings.credential_spec = config->spec.data.data;
  }
  auto body = container_body(order.task, order.blueprint, *container, fittings);
  if (body) workshop.redirect.apply(body->edit("HostConfig"));
  return body;
}

}  // namespace

std::optional<Order> find_order(const Ptr<View>& view, const TaskId& task) {
  const Assignment* assignment = view ? find_in(view->assignments, task) : nullptr;
  const Blueprint* blueprint = assignment != nullptr ? find_in(view->blueprints, assignment->task.blueprint) : nullptr;
  if (blueprint == nullptr) return std::nullopt;
  return Order{view, *assignment, assignment->task, *blueprint};
}

Async<Result<>> ensure_networks(Workshop& workshop, const Order& order) {
  std::set<NetworkId> ids;
  for (const Interface& interface : order.task.interfaces) ids.insert(interface.network);
  for (const NetworkAttachment& attachment : order.blueprint.spec.networks) ids.insert(attachment.target);
  for (const NetworkId& id : ids) {
    const Network* network = find_in(order.view->topology.networks, id);
    if (network == nullptr) continue;  // `links_of` says so.
    const auto ensured = co_await workshop.networks.ensure(*network);
    if (!ensured) co_return ensured;
  }
  co_return {};
}

Async<Result<>> create_container(Workshop& workshop, const Order& order) {
  const std::optional<NodeDescription> node = workshop.outbox.report().description;
  if (!node) co_return fail(ErrorKind::unavailable, "waiting for the Docker engine to describe this node");
  const TemplateScope scope{order.task, order.blueprint, node->hostname, node->platform};

  for (const Interface& interface : order.task.interfaces) {
    if (const auto usable = workshop.data_plane.check_usable(interface); !usable) co_return usable;
  }

  const auto greeting = co_await workshop.engine.greet();
  if (!greeting) co_return pass_on(greeting);
  Result<std::vector<Mount>> files;
  if (!copies_files(workshop, *node)) files = co_await workshop.files.write(scope, order.view->blobs);
  if (!files) co_return pass_on(files);
  const auto body = compose(workshop, order, scope, {.files = std::move(*files), .engine_version = greeting->newest});
  if (!body) co_return pass_on(body);

  auto checking = check_volumes(workshop.engine, expand_container(scope)->mounts);
  const auto checked = co_await checking;
  if (!checked) co_return checked;
  const auto ensured = co_await ensure_networks(workshop, order);
  if (!ensured) co_return ensured;
  const auto turn = co_await workshop.take_turn();
  auto creating = engine::create_container(workshop.engine, task_name(order.task, order.blueprint), *body);
  const auto created = co_await creating;
  // The name ends in the task's ID, so what holds it is our own earlier attempt, which the engine is still working on.
  if (failed_with(created, ErrorKind::conflict)) co_return fail(ErrorKind::unavailable, "{}", created.error().message);
  co_return created;
}

Async<Result<>> copy_files(Workshop& workshop, const Order& order, std::string container) {
  const std::optional<NodeDescription> node = workshop.outbox.report().description;
  if (!node) co_return fail(ErrorKind::unavailable, "waiting for the Docker engine to describe this node");
  if (!copies_files(workshop, *node)) co_return {};
  auto archive = archive_of_files({order.task, order.blueprint, node->hostname, node->platform}, order.view->blobs);
  if (!archive) co_return pass_on(archive);
  if (archive->empty()) co_return {};
  const auto copied = co_await engine::copy_into_container(workshop.engine, std::move(container), std::move(*archive));
  if (!copied) co_return pass_on(copied, "copying its secrets and configs");
  co_return {};
}

bool lacks_networks(const Workshop& workshop, const Order& order, const engine::Container& container) {
  const auto links = links_for(workshop, order);
  return !links ||
         !std::ranges::all_of(*links, [&](const Link& link) { return container.networks.contains(link.network); });
}

Async<Result<>> connect_networks(Workshop& workshop, const Order& order, const engine::Container& container) {
  const auto links = links_for(workshop, order);
  if (!links) co_return pass_on(links);
  for (const Link& link : *links) {
    if (container.networks.contains(link.network)) continue;
    const auto connected =
        co_await engine::connect_container(workshop.engine, container.id, link.network, link.settings);
    if (!connected) co_return connected;
  }
  co_return {};
}

std::vector<std::string> broken_networks(const Workshop& workshop, const Order& order) {
  std::vector<std::string> names;
  for (const Interface& interface : order.task.interfaces) {
    const Network* network = find_in(order.view->topology.networks, interface.network);
    if (network != nullptr && workshop.data_plane.unlinked().contains(interface.address.address))
      names.push_back(backing_name(*network));
  }
  return names;
}

Async<Result<>> relink(Workshop& workshop, const Order& order, engine::Container container) {
  for (const std::string& network : broken_networks(workshop, order)) {
    if (container.networks.erase(network) == 0) continue;
    const auto disconnected = co_await engine::disconnect_container(workshop.engine, container.id, network);
    if (!disconnected) co_return pass_on(disconnected, "replacing its lost network link");
  }
  auto connected = co_await ensure_networks(workshop, order);
  if (connected) connected = co_await connect_networks(workshop, order, container);
  if (!connected) co_return pass_on(connected, "replacing its lost network link");
  co_return {};
}

Async<> keep_names_without_engine(Workshop& workshop, const Order& order, const engine::Container& container) {
  // Some clients ask all servers at once, and ours would deny the names on the engine's own networks.
  const bool has_only_overlays =
      !container.networks.empty() && container.networks.size() == order.task.interfaces.size();
  if (!workshop.health.has_live_restore() || !has_only_overlays || container.resolv_conf.empty()) co_return;
  const std::vector<std::string> none;
  auto adding =
      workshop.files.add_fallback_resolver(container.resolv_conf, workshop.data_plane.nameservers(none).front());
  co_await adding;
}

}  // namespace shoal::agent

#include "agent/tasks/prepare.hpp"

#include <algorithm>

#include "agent/tasks/endpoints.hpp"
#include "agent/tasks/volume_check.hpp"
#include "model/validate/labels.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::agent {
namespace {

Result<std::vector<EndpointConfig>> endpoints_for(const TaskContext& context, const AssignedTask& assigned) {
  return endpoints_of(assigned.task, assigned.task_template, assigned.view->topology, context.data_plane);
}

Result<std::vector<Mount>> expanded_mounts(const TemplateScope& scope) {
  auto container = expand_container(scope);
  if (!container) return propagate(container);
  return std::move(container->mounts);
}

Result<Json> compose_create_request(const TaskContext& context, const AssignedTask& assigned,
                                    const TemplateScope& scope, NodeOverrides overrides) {
  const auto container = expand_container(scope);
  if (!container) return propagate(container);
  auto endpoints = endpoints_for(context, assigned);
  if (!endpoints) return propagate(endpoints);

  overrides.endpoints = std::move(*endpoints);
  overrides.default_log_driver = assigned.view->topology.settings.default_log_driver;
  if (container->dns) overrides.nameservers = container->dns->nameservers;
  if (!assigned.task.interfaces.empty()) overrides.nameservers = context.data_plane.nameservers(overrides.nameservers);
  if (container->privileges && container->privileges->credential_spec) {
    const Blob* config = find_in(assigned.view->blobs, BlobId{container->privileges->credential_spec->config});
    if (config != nullptr) overrides.credential_spec = config->spec.data.data;
  }
  auto body = create_request(assigned.task, assigned.task_template, *container, overrides);
  const bool only_reads = wants_read_only_api(assigned.task_template.service_labels);
  if (body) (only_reads ? context.read_only_redirect : context.redirect).apply(body->edit("HostConfig"));
  return body;
}

}  // namespace

std::optional<AssignedTask> find_assigned_task(const Ptr<View>& view, const TaskId& task) {
  const Assignment* assignment = view ? find_in(view->assignments, task) : nullptr;
  const TaskTemplate* task_template =
      assignment != nullptr ? find_in(view->task_templates, assignment->task.task_template) : nullptr;
  if (task_template == nullptr) return std::nullopt;
  return AssignedTask{view, *assignment, assignment->task, *task_template};
}

Async<Result<>> ensure_networks(TaskContext& context, const AssignedTask& assigned) {
  std::set<NetworkId> ids;
  for (const Interface& interface : assigned.task.interfaces) ids.insert(interface.network);
  for (const NetworkAttachment& attachment : assigned.task_template.spec.networks) ids.insert(attachment.target);
  for (const NetworkId& id : ids) {
    const Network* network = find_in(assigned.view->topology.networks, id);
    if (network == nullptr) continue;  // `endpoints_of` reports the missing network.
    const auto ensured = co_await context.networks.ensure(*network);
    if (!ensured) co_return ensured;
  }
  co_return {};
}

Async<Result<>> create_container(TaskContext& context, const AssignedTask& assigned) {
  const std::optional<NodeDescription> node = context.outbox.report().description;
  if (!node) co_return fail(ErrorKind::unavailable, "waiting for the Docker engine to describe this node");
  const TemplateScope scope{assigned.task, assigned.task_template, node->hostname, node->platform};

  for (const Interface& interface : assigned.task.interfaces) {
    if (const auto usable = context.data_plane.check_usable(interface); !usable) co_return usable;
  }

  const auto version = co_await context.engine.negotiate_version();
  if (!version) co_return propagate(version);
  auto mounts = expanded_mounts(scope);
  if (!mounts) co_return propagate(mounts);
  auto check = check_volumes(context.engine, std::move(*mounts));
  const auto checked = co_await check;
  if (!checked) co_return checked;
  const auto ensured = co_await ensure_networks(context, assigned);
  if (!ensured) co_return ensured;

  // The files and the request can take megabytes, so the tasks that wait for a permit must not hold them yet.
  const auto permit = co_await context.acquire_setup_permit();
  auto files = co_await context.files.write(scope, assigned.view->blobs);
  if (!files) co_return propagate(files);
  const auto body =
      compose_create_request(context, assigned, scope, {.files = std::move(*files), .engine_version = version->newest});
  if (!body) co_return propagate(body);
  auto create = engine::create_container(context.engine, task_name(assigned.task, assigned.task_template), *body);
  const auto created = co_await create;
  // The name ends in the task's ID, so what holds it is our own earlier attempt, which the engine is still working on.
  if (failed_with(created, ErrorKind::conflict)) co_return fail(ErrorKind::unavailable, "{}", created.error().message);
  co_return created;
}

Async<Result<>> link_files(TaskContext& context, const AssignedTask& assigned, std::string container) {
  const std::optional<NodeDescription> node = context.outbox.report().description;
  if (!node) co_return fail(ErrorKind::unavailable, "waiting for the Docker engine to describe this node");
  if (node->platform.os != "windows") co_return {};
  auto archive =
      links_to_files({assigned.task, assigned.task_template, node->hostname, node->platform}, assigned.view->blobs);
  if (!archive) co_return propagate(archive);
  if (archive->empty()) co_return {};
  const auto copied = co_await engine::copy_into_container(context.engine, std::move(container), std::move(*archive));
  if (!copied) co_return propagate(copied, "linking its secrets and configs");
  co_return {};
}

bool lacks_networks(const TaskContext& context, const AssignedTask& assigned, const engine::Container& container) {
  const auto endpoints = endpoints_for(context, assigned);
  return !endpoints || !std::ranges::all_of(*endpoints, [&](const EndpointConfig& endpoint) {
    return container.networks.contains(endpoint.network);
  });
}

Async<Result<>> connect_networks(TaskContext& context, const AssignedTask& assigned,
                                 const engine::Container& container) {
  const auto endpoints = endpoints_for(context, assigned);
  if (!endpoints) co_return propagate(endpoints);
  for (const EndpointConfig& endpoint : *endpoints) {
    if (container.networks.contains(endpoint.network)) continue;
    const auto connected =
        co_await engine::connect_container(context.engine, container.id, endpoint.network, endpoint.settings);
    if (!connected) co_return connected;
  }
  co_return {};
}

std::vector<std::string> broken_networks(const TaskContext& context, const AssignedTask& assigned) {
  std::vector<std::string> names;
  for (const Interface& interface : assigned.task.interfaces) {
    const Network* network = find_in(assigned.view->topology.networks, interface.network);
    if (network != nullptr && context.data_plane.unlinked().contains(interface.address.address))
      names.push_back(backing_name(*network));
  }
  return names;
}

Async<Result<>> relink(TaskContext& context, const AssignedTask& assigned, engine::Container container) {
  for (const std::string& network : broken_networks(context, assigned)) {
    if (container.networks.erase(network) == 0) continue;
    const auto disconnected = co_await engine::disconnect_container(context.engine, container.id, network);
    if (!disconnected) co_return propagate(disconnected, "replacing its lost network link");
  }
  auto connected = co_await ensure_networks(context, assigned);
  if (connected) connected = co_await connect_networks(context, assigned, container);
  if (!connected) co_return propagate(connected, "replacing its lost network link");
  co_return {};
}

}  // namespace shoal::agent

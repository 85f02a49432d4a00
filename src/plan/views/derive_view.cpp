#include "plan/views/derive_view.hpp"

#include <algorithm>

#include "model/template/template.hpp"
#include "model/validate/labels.hpp"
#include "plan/allocator/ipam.hpp"
#include "plan/allocator/ports.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/nodes/relay_manager.hpp"
#include "plan/views/load_balancers.hpp"

namespace shoal::plan {
namespace {

void add_managers(View& view, const Snapshot& snapshot) {
  view.topology.settings.hub = choose_hub(snapshot);
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (auto contact = manager_info_of(*node)) view.managers.emplace(id, share(std::move(*contact)));
  }
}

void add_local_images(Settings& settings, const Snapshot& snapshot) {
  const auto add = [](std::set<std::string>& images, const ServiceSpec& spec) {
    if (std::string image = local_image_of(spec.labels, spec.task); !image.empty()) images.insert(std::move(image));
  };
  for (const ServiceId& id : snapshot.label_index().with_label(image_label)) {
    const Service& service = *snapshot.find(id);
    add(settings.current_images, service.spec);
    if (service.previous_spec) add(settings.earlier_images, *service.previous_spec);
  }
  for (const auto& [id, revision] : snapshot.all<StackRevision>()) {
    for (const ServiceSpec& spec : revision->spec.services) add(settings.earlier_images, spec);
  }
}

Encryption encryption_of(const Snapshot& snapshot) {
  if (snapshot.cluster().encrypts_all) return Encryption::all;
  return snapshot.network_index().encrypted().empty() ? Encryption::none : Encryption::some;
}

// A service may have thousands of ports, and all tasks of one template have the same overrides.
using PortOverrideCache = std::map<TaskTemplateId, std::vector<PortConfig>>;

std::vector<Frontend> service_names_of(const TaskTemplate& task_template) {
  std::vector<Frontend> frontends;
  for (const NetworkAttachment& attachment : task_template.spec.networks) {
    frontends.push_back({.network = attachment.target, .aliases = attachment.aliases});
    frontends.back().aliases.push_back(task_template.service_name);
  }
  return frontends;
}

Endpoint endpoint_for(const Snapshot& snapshot, const Task& task, const Node& node, PortOverrideCache& cache) {
  const TaskTemplate& task_template = snapshot.task_template_of(task);
  const ContainerSpec& container = task_template.spec.container;
  Endpoint endpoint{.id = task.id,
                    .service = task.service,
                    .node = task.node,
                    .names = {task_name(task, task_template)},
                    .interfaces = task.interfaces,
                    .serving = is_serving(task),
                    .has_egress = task.has_egress,
                    .host_ports = task.host_ports,
                    .stack = stack_of(task_template.service_labels),
                    .is_starting = is_starting(task),
                    .may_forward = grants_net_admin(container.capability_add, container.capability_drop),
                    .has_local_networks = task.has_local_networks,
                    .yields_default_route = task.yields_default_route};
  if (!task.host_ports.empty()) {
    endpoint.restricted_ports =
        restricted_ports(task_template.service_labels, task_template.endpoint, PublishMode::host, task.host_ports);
  }
  const TemplateScope scope{task, task_template, node.description.hostname, node.description.platform};
  for (const std::string& name : {expand_template(container.hostname, scope).value_or(""), short_id(task)}) {
    if (!name.empty()) endpoint.names.push_back(name);
  }
  if (container.dns) endpoint.nameservers = container.dns->nameservers;
  if (const Service* service = snapshot.find(task.service)) {
    const auto [overrides, is_new] = cache.try_emplace(task.task_template);
    if (is_new) overrides->second = port_overrides_of(*service, task_template);
    endpoint.port_overrides = overrides->second;
  } else {
    endpoint.former_names = service_names_of(task_template);
  }
  return endpoint;
}

Endpoint endpoint_for(const Snapshot& snapshot, const Lease& lease) {
  const Network* network = snapshot.find(lease.network);
  return {.id = {lease.id.text},
          .node = lease.node,
          .names = lease.guest.names,
          .interfaces = {{.network = lease.network,
                          .address = *lease.address,
                          .encrypted = network != nullptr && is_encrypted(*network)}},
          .serving = lease.guest.running,
          .guest = lease.guest,
          .may_forward = lease.guest.may_forward};
}

// Empty if the image stays, or is not in a registry, or the next task may have to run on other nodes.
std::string next_image_of(const Service& service, const TaskSpec& present) {
  const TaskSpec& next = service.spec.task;
  const auto constraints = [](const TaskSpec& spec) { return spec.placement.value_or(Placement{}).constraints; };
  const bool is_pulled = next.container.image != present.container.image && constraints(next) == constraints(present) &&
                         local_image_of(service.spec.labels, next).empty();
  return is_pulled ? next.container.image : "";
}

template <class T>
void copy_entry(Table<T>& table, const Snapshot& snapshot, const Id<T>& id) {
  if (const auto found = snapshot.all<T>().find(id); found != snapshot.all<T>().end()) table.insert(*found);
}

void add_endpoints(Topology& topology, const Snapshot& snapshot, const Table<Task>& tasks) {
  PortOverrideCache cache;
  for (const auto& [id, task] : tasks) {
    if (!is_endpoint(*task) || topology.endpoints.contains(id)) continue;
    if (const Node* node = snapshot.find(task->node))
      topology.endpoints.emplace(id, share(endpoint_for(snapshot, *task, *node, cache)));
  }
}

bool has_endpoint_within(const Snapshot& snapshot, const Task& task, const NetworkIds& joined) {
  if (!is_endpoint(task)) return false;
  const Service* service = snapshot.find(task.service);
  const auto is_joined = [&](const Interface& interface) { return joined.contains(interface.network); };
  return std::ranges::any_of(task.interfaces, is_joined) || (service != nullptr && has_ingress_port(service->ports));
}

void add_leases(View& view, const Snapshot& snapshot, const NodeId& node, NetworkIds& joined) {
  for (const auto& [id, lease] : snapshot.all<Lease>()) {
    if (lease->node != node) continue;
    view.leases.emplace(id, lease);
    copy_entry(view.topology.networks, snapshot, lease->network);
    joined.insert(lease->network);
  }
}

void add_attached_containers(Topology& topology, const Snapshot& snapshot, const NetworkIds& joined) {
  for (const auto& [id, lease] : snapshot.all<Lease>()) {
    if (!lease->address || !joined.contains(lease->network)) continue;
    topology.endpoints.emplace(TaskId{id.text}, share(endpoint_for(snapshot, *lease)));
  }
}

// A node that has joined one network of a network group is told of all networks in that group.
void join_network_groups(Topology& topology, const Snapshot& snapshot, NetworkIds& joined) {
  for (const NetworkId& id : std::set{joined}) {
    const Network* network = snapshot.find(id);
    if (network == nullptr) continue;
    for (const Network* member : networks_in_group(*network, snapshot)) {
      joined.insert(member->id);
      copy_entry(topology.networks, snapshot, member->id);
    }
  }
}

void add_load_balancers(Topology& topology, const Snapshot& snapshot, const NetworkIds& joined) {
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (has_ingress_port(service->ports)) add_endpoints(topology, snapshot, snapshot.tasks_of(id));
    if (has_load_balancer_within(*service, joined))
      topology.load_balancers.emplace(id, share(load_balancer_of(snapshot, *service, joined)));
  }
}

// A node with the userspace data plane cannot intercept traffic, so it must know on which ports to listen.
void add_known_ports(Topology& topology, const Snapshot& snapshot) {
  for (auto& [id, known] : topology.endpoints) {
    Endpoint endpoint = *known;
    if (const Task* task = snapshot.find(id)) endpoint.known_ports = task->status.exposed_ports;
    if (const Service* service = snapshot.find(endpoint.service)) {
      std::ranges::copy(endpoint_of(service->spec).ports, std::back_inserter(endpoint.known_ports));
      std::ranges::copy(endpoint.port_overrides, std::back_inserter(endpoint.known_ports));
      std::ranges::copy(declared_ports(service->spec.labels), std::back_inserter(endpoint.known_ports));
    }
    known = share(std::move(endpoint));
  }
}

}  // namespace

Peer peer_of(const Node& node) {
  Peer peer{.id = node.id,
            .number = node.number,
            .hostname = node.description.hostname,
            .address = node.data_address,
            .answers_probes = node.answers_probes,
            .fenced = node.fenced,
            .is_pinned = node.is_pinned,
            .probe_key = node.network_info.probe_key,
            .wireguard_key = node.network_info.wireguard_key,
            .is_relay_node = node.network_info.is_relay_node,
            .relay_certificate = node.network_info.relay_certificate};
  if (node.is_pinned) return peer;
  peer.other_addresses = node.network_info.addresses;
  if (const auto seen = Ipv4::parse(node.status.address)) peer.other_addresses.push_back(*seen);
  std::ranges::copy(node.observed_addresses, std::back_inserter(peer.other_addresses));
  return peer;
}

// The node may dial the leader at a floating IP of which the leader knows nothing.
Ptr<Peer> peer_as_seen_by(const Node* self, const Node& node) {
  Peer peer = peer_of(node);
  if (node.leads && self != nullptr && self->leader_address && !peer.is_pinned)
    peer.other_addresses.push_back(*self->leader_address);
  return share(std::move(peer));
}

bool is_endpoint(const Task& task) { return occupies_node(task) && !task.is_abandoned && !task.interfaces.empty(); }

std::string short_id(const Task& task) {
  return task.status.container ? task.status.container->container_id.substr(0, short_id_length) : "";
}

void add_assignment(View& view, const Snapshot& snapshot, const Task& task) {
  const Service* service = snapshot.find(task.service);
  Assignment assignment{.id = task.id, .task = task, .drain = service != nullptr};
  copy_entry(view.task_templates, snapshot, task.task_template);
  const TaskTemplate& task_template = snapshot.task_template_of(task);
  const TaskSpec& spec = task_template.spec;
  for (const NetworkAttachment& attachment : spec.networks)
    copy_entry(view.topology.networks, snapshot, attachment.target);
  if (!is_terminal(task.status.state)) {
    if (service != nullptr) assignment.registry_auth = service->registry_auth;
    if (service != nullptr) assignment.next_image = next_image_of(*service, spec);
    for (const BlobReference* reference : blob_references(spec.container)) {
      if (auto blob = find_edition(snapshot, reference->id, pinned_edition(task_template.pins, reference->id)))
        view.blobs.emplace(pinned_id(task_template.pins, reference->id), std::move(blob));
    }
  }
  view.assignments.emplace(task.id, share(std::move(assignment)));
}

Table<Endpoint> endpoints_within(const Snapshot& snapshot, const std::set<TaskId>& tasks, const NetworkIds& joined) {
  Table<Endpoint> endpoints;
  PortOverrideCache cache;
  for (const TaskId& id : tasks) {
    const Task* task = snapshot.find(id);
    const bool is_seen = task != nullptr && has_endpoint_within(snapshot, *task, joined);
    const Node* node = is_seen ? snapshot.find(task->node) : nullptr;
    endpoints.emplace(id, node != nullptr ? share(endpoint_for(snapshot, *task, *node, cache)) : nullptr);
  }
  return endpoints;
}

bool has_load_balancer_within(const Service& service, const NetworkIds& joined) {
  const auto is_joined = [&](const NetworkAttachment& attachment) { return joined.contains(attachment.target); };
  return has_ingress_port(service.ports) || std::ranges::any_of(networks_of(service.spec), is_joined);
}

NetworkIds add_own_part(View& view, const Snapshot& snapshot, const NodeId& node) {
  const Cluster& cluster = snapshot.cluster();
  Topology& topology = view.topology;
  topology.view_version = view_version_of(snapshot);
  topology.settings = {node, cluster.data_path_port, cluster.spec.task_defaults.log_driver, trusted_ca_bundle(cluster),
                       encryption_of(snapshot)};
  topology.settings.devices = snapshot.label_index().devices();
  add_managers(view, snapshot);
  if (view.managers.contains(node)) add_local_images(topology.settings, snapshot);
  if (const Network* ingress = ingress_network(snapshot)) copy_entry(topology.networks, snapshot, ingress->id);

  NetworkIds joined;
  for (const auto& [id, task] : snapshot.tasks_on(node)) {
    if (is_assigned(*task)) add_assignment(view, snapshot, *task);
    if (!is_endpoint(*task)) continue;
    for (const Interface& interface : task->interfaces) joined.insert(interface.network);
  }
  add_leases(view, snapshot, node, joined);
  join_network_groups(topology, snapshot, joined);
  return joined;
}

void add_shared_part(Topology& topology, const Snapshot& snapshot, const NetworkIds& joined) {
  add_attached_containers(topology, snapshot, joined);
  for (const NetworkId& network : joined) add_endpoints(topology, snapshot, snapshot.tasks_in(network));
  add_load_balancers(topology, snapshot, joined);
  const Node* self = snapshot.find(topology.settings.self);
  if (self != nullptr && self->network_info.is_relay_node) add_known_ports(topology, snapshot);
}

View derive_view(const Snapshot& snapshot, const NodeId& node) {
  View view;
  const NetworkIds joined = add_own_part(view, snapshot, node);
  add_shared_part(view.topology, snapshot, joined);
  const Node* self = snapshot.find(node);
  for (const auto& [id, peer] : snapshot.all<Node>()) view.topology.peers.emplace(id, peer_as_seen_by(self, *peer));
  return view;
}

}  // namespace shoal::plan

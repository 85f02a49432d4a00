#include "plan/derive_view.hpp"

#include <algorithm>

#include "model/labels.hpp"
#include "model/template.hpp"
#include "plan/addresses.hpp"
#include "plan/balancers.hpp"
#include "plan/managers.hpp"
#include "plan/ports.hpp"

namespace shoal::plan {
namespace {

Peer peer_of(const Node& node) {
  Peer peer{.id = node.id,
            .number = node.number,
            .hostname = node.description.hostname,
            .address = node.data_address,
            .answers_probes = node.answers_probes,
            .fenced = node.fenced,
            .is_pinned = node.is_pinned,
            .probe_key = node.reach.probe_key,
            .wireguard_key = node.reach.wireguard_key,
            .is_relay_node = node.reach.is_relay_node,
            .relay_certificate = node.reach.relay_certificate};
  if (node.is_pinned) return peer;
  peer.other_addresses = node.reach.addresses;
  if (const auto seen = Ipv4::parse(node.status.address)) peer.other_addresses.push_back(*seen);
  std::ranges::copy(node.sightings, std::back_inserter(peer.other_addresses));
  return peer;
}

// The leader is the relay, because every node has been seen to reach it.
void add_peers(View& view, const Snapshot& snapshot, const Node* self) {
  for (const auto& [id, node] : snapshot.all<Node>()) {
    Peer peer = peer_of(*node);
    if (node->leads) {
      view.topology.settings.relay = id;
      // It may be a floating IP of which the leader knows nothing.
      if (self != nullptr && self->dials && !peer.is_pinned) peer.other_addresses.push_back(*self->dials);
    }
    view.topology.peers.emplace(id, share(std::move(peer)));
    if (auto contact = contact_of(*node)) view.managers.emplace(id, share(std::move(*contact)));
  }
}

Encryption encryption_of(const Snapshot& snapshot) {
  if (snapshot.cluster().encrypts_all) return Encryption::all;
  const auto asks = [](const auto& entry) { return is_encrypted(*entry.second); };
  return std::ranges::any_of(snapshot.all<Network>(), asks) ? Encryption::some : Encryption::none;
}

bool is_endpoint(const Task& task) { return occupies_node(task) && !task.disowned && !task.interfaces.empty(); }

std::string short_id(const Task& task) {
  return task.status.container ? task.status.container->container_id.substr(0, short_id_length) : "";
}

Endpoint endpoint_for(const Snapshot& snapshot, const Task& task, const Node& node) {
  const Blueprint& blueprint = snapshot.blueprint_of(task);
  const ContainerSpec& container = blueprint.spec.container;
  Endpoint endpoint{.id = task.id,
                    .service = task.service,
                    .node = task.node,
                    .names = {task_name(task, blueprint)},
                    .interfaces = task.interfaces,
                    .serving = is_serving(task),
                    .may_leave = task.may_leave,
                    .host_ports = task.host_ports};
  const TemplateScope scope{task, blueprint, node.description.hostname, node.description.platform};
  for (const std::string& name : {expand_template(container.hostname, scope).value_or(""), short_id(task)}) {
    if (!name.empty()) endpoint.names.push_back(name);
  }
  if (container.dns) endpoint.nameservers = container.dns->nameservers;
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
          .guest = lease.guest};
}

template <class T>
void copy_entry(Table<T>& table, const Snapshot& snapshot, const Id<T>& id) {
  if (const auto found = snapshot.all<T>().find(id); found != snapshot.all<T>().end()) table.insert(*found);
}

void add_assignment(View& view, const Snapshot& snapshot, const Task& task) {
  const Service* service = snapshot.find(task.service);
  Assignment assignment{.id = task.id, .task = task, .drain = service != nullptr};
  copy_entry(view.blueprints, snapshot, task.blueprint);
  const Blueprint& blueprint = snapshot.blueprint_of(task);
  const TaskSpec& spec = blueprint.spec;
  for (const NetworkAttachment& attachment : spec.networks)
    copy_entry(view.topology.networks, snapshot, attachment.target);
  if (!is_terminal(task.status.state)) {
    if (service != nullptr) assignment.registry_auth = service->registry_auth;
    for (const BlobReference* reference : blob_references(spec.container)) {
      if (auto blob = find_edition(snapshot, reference->id, pinned_edition(blueprint.pins, reference->id)))
        view.blobs.emplace(pinned_id(blueprint.pins, reference->id), std::move(blob));
    }
  }
  view.assignments.emplace(task.id, share(std::move(assignment)));
}

void add_endpoints(Topology& topology, const Snapshot& snapshot, const Table<Task>& tasks) {
  for (const auto& [id, task] : tasks) {
    if (!is_endpoint(*task) || topology.endpoints.contains(id)) continue;
    if (const Node* node = snapshot.find(task->node))
      topology.endpoints.emplace(id, share(endpoint_for(snapshot, *task, *node)));
  }
}

void add_leases(View& view, const Snapshot& snapshot, const NodeId& node, std::set<NetworkId>& joined) {
  for (const auto& [id, lease] : snapshot.all<Lease>()) {
    if (lease->node != node) continue;
    view.leases.emplace(id, lease);
    copy_entry(view.topology.networks, snapshot, lease->network);
    joined.insert(lease->network);
  }
}

void add_guests(View& view, const Snapshot& snapshot, const std::set<NetworkId>& joined) {
  for (const auto& [id, lease] : snapshot.all<Lease>()) {
    if (!lease->address || !joined.contains(lease->network)) continue;
    view.topology.endpoints.emplace(TaskId{id.text}, share(endpoint_for(snapshot, *lease)));
  }
}

// A node that has a part in one network of a realm is told of all.
void join_realms(Topology& topology, const Snapshot& snapshot, std::set<NetworkId>& joined) {
  for (const NetworkId& id : std::set{joined}) {
    const Network* network = snapshot.find(id);
    if (network == nullptr) continue;
    for (const Network* akin : realm_around(*network, snapshot.all<Network>())) {
      joined.insert(akin->id);
      copy_entry(topology.networks, snapshot, akin->id);
    }
  }
}

void add_balancers(Topology& topology, const Snapshot& snapshot, const std::set<NetworkId>& joined) {
  const ForwardedAddresses forwarded = forwarded_addresses(snapshot, joined);
  const auto is_joined = [&](const NetworkAttachment& attachment) { return joined.contains(attachment.target); };
  for (const auto& [id, service] : snapshot.all<Service>()) {
    const bool published = has_ingress_port(service->ports);
    if (published) add_endpoints(topology, snapshot, snapshot.tasks_of(id));
    if (published || std::ranges::any_of(networks_of(service->spec), is_joined)) {
      topology.balancers.emplace(id, share(balancer_of(snapshot, *service, forwarded)));
    }
  }
}

// A relay node cannot catch traffic, and has to listen for it.
void add_known_ports(Topology& topology, const Snapshot& snapshot) {
  for (auto& [id, known] : topology.endpoints) {
    Endpoint endpoint = *known;
    if (const Task* task = snapshot.find(id)) endpoint.known_ports = task->status.exposed_ports;
    if (const Service* service = snapshot.find(endpoint.service)) {
      std::ranges::copy(endpoint_of(service->spec).ports, std::back_inserter(endpoint.known_ports));
      std::ranges::copy(declared_ports(service->spec.labels), std::back_inserter(endpoint.known_ports));
    }
    known = share(std::move(endpoint));
  }
}

// For a node whose release would send their traffic in plain text.
void withhold_secrets(Topology& topology, const Snapshot& snapshot) {
  const Network* ingress = ingress_network(snapshot);
  const bool are_all_secret = snapshot.cluster().encrypts_all || (ingress != nullptr && is_encrypted(*ingress));
  std::erase_if(topology.endpoints, [&](const auto& entry) {
    const Endpoint& endpoint = *entry.second;
    return endpoint.node != topology.settings.self &&
           (are_all_secret || std::ranges::any_of(endpoint.interfaces, &Interface::encrypted));
  });
}

// Whether a change shows in the views of nodes that have no task of its own.

bool is_public(const Change<Cluster>& /*change*/) { return true; }
bool is_public(const Change<Network>& change) {
  return change.before || change.after->spec.ingress || is_encrypted(*change.after);
}
bool is_public(const Change<Blob>& change) { return change.before != nullptr; }
bool is_public(const Change<Lease>& /*change*/) { return true; }
bool is_public(const Change<Forward>& /*change*/) { return true; }
bool is_public(const Change<Home>& /*change*/) { return false; }
bool is_public(const Change<Blueprint>& /*change*/) { return false; }

bool is_public(const Change<Node>& change) {
  return !change.before || !change.after || peer_of(*change.before) != peer_of(*change.after) ||
         change.before->dials != change.after->dials || change.before->leads != change.after->leads ||
         contact_of(*change.before) != contact_of(*change.after) ||
         change.before->description.platform != change.after->description.platform;
}

bool is_public(const Change<Service>& change) {
  if (!change.before || !change.after) return true;
  return change.before->meta.version != change.after->meta.version || change.before->tenure != change.after->tenure ||
         change.before->is_retired != change.after->is_retired ||
         change.before->virtual_ips != change.after->virtual_ips;
}

bool is_public(const Change<Task>& change) {
  const bool was = change.before && is_endpoint(*change.before);
  const bool is = change.after && is_endpoint(*change.after);
  if (!was || !is) return was || is;
  return is_serving(*change.before) != is_serving(*change.after) || short_id(*change.before) != short_id(*change.after);
}

}  // namespace

View derive_view(const Snapshot& snapshot, const NodeId& node) {
  const Cluster& cluster = snapshot.cluster();
  View view;
  Topology& topology = view.topology;
  topology.stamp = stamp_of(snapshot);
  topology.settings = {node, cluster.data_path_port, cluster.spec.task_defaults.log_driver, trusted_by(cluster),
                       encryption_of(snapshot)};
  const Node* self = snapshot.find(node);
  add_peers(view, snapshot, self);
  if (const Network* ingress = ingress_network(snapshot)) copy_entry(topology.networks, snapshot, ingress->id);

  std::set<NetworkId> joined;
  for (const auto& [id, task] : snapshot.tasks_on(node)) {
    if (is_assigned(*task)) add_assignment(view, snapshot, *task);
    if (!is_endpoint(*task)) continue;
    for (const Interface& interface : task->interfaces) joined.insert(interface.network);
  }
  add_leases(view, snapshot, node, joined);
  join_realms(topology, snapshot, joined);
  add_guests(view, snapshot, joined);
  for (const NetworkId& network : joined) add_endpoints(topology, snapshot, snapshot.tasks_in(network));
  add_balancers(topology, snapshot, joined);
  if (self != nullptr && !knows_encryption(*self)) withhold_secrets(topology, snapshot);
  if (self != nullptr && self->reach.is_relay_node) add_known_ports(topology, snapshot);
  return view;
}

Audience audience_of(const Diff& diff) {
  Audience audience;
  for_each_kind([&]<class T>() {
    for (const Change<T>& change : diff.of<T>()) audience.everyone = audience.everyone || is_public(change);
  });
  for (const auto& change : diff.of<Task>()) {
    if (is_assigned(change.latest())) audience.nodes.insert(change.latest().node);
  }
  return audience;
}

}  // namespace shoal::plan

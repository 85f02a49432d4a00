#include "api/render/objects.hpp"

#include <algorithm>

#include "api/compat/name_servers.hpp"
#include "api/render/json_scope.hpp"
#include "base/codec.hpp"
#include "model/access/visibility.hpp"

namespace shoal::api {
namespace {

void write_index(JsonWriter& out, std::string_view name, std::uint64_t index) {
  const InObject version{out, name};
  write_member(out, "Index", index, omit_empty);
}

template <class T>
void write_identity(JsonWriter& out, const T& object, const ClockOffsets& offsets) {
  write_member(out, "ID", object.id);
  write_index(out, "Version", object.meta.version);
  write_member(out, "CreatedAt", to_wall_time(offsets, object.meta.created_at));
  write_member(out, "UpdatedAt", to_wall_time(offsets, object.meta.updated_at));
}

void write_update_status(JsonWriter& out, UpdateStatus status, const ClockOffsets& offsets) {
  if (status.started_at) status.started_at = to_wall_time(offsets, *status.started_at);
  if (status.completed_at) status.completed_at = to_wall_time(offsets, *status.completed_at);
  write_member(out, "UpdateStatus", status);
}

void write_endpoint(JsonWriter& out, const Service& service) {
  const InObject endpoint{out, "Endpoint"};
  const std::optional<EndpointSpec>& spec = service.spec.endpoint;
  // Swarm repeats the spec only if it asks for a port or a virtual IP.
  if (spec && (!spec->ports.empty() || (spec->mode == ResolutionMode::vip && !networks_of(service.spec).empty()))) {
    write_member(out, "Spec", spec);
  } else {
    write_member(out, "Spec", Flag{});
  }
  write_member(out, "Ports", service.ports, omit_empty);
  write_member(out, "VirtualIPs", service.virtual_ips, omit_empty);
}

void write_task_status(JsonWriter& out, const Snapshot& snapshot, const Task& task) {
  TaskStatus shown = task.status;
  shown.error = shown_error(snapshot, task);
  shown.timestamp = to_wall_time(clock_offsets_of(snapshot), shown.timestamp);
  const InObject status{out, "Status"};
  for (const Field<TaskStatus>& member : Codec<TaskStatus>::table()) {
    if (member.name != "ExposedPorts" && member.name != "Unhealthy") member.write(out, member, shown);
  }
  const InObject ports{out, "PortStatus"};
  write_member(out, "Ports", task.host_ports, omit_empty);
}

// A task shows its networks in SwarmKit's form, which differs from that of `/networks`.
void write_ipam_options(JsonWriter& out, const Ipam& ipam, const std::vector<IpamRange>& ranges) {
  const InObject options{out, "IPAMOptions"};
  write_member(out, "Driver", Driver{ipam.driver, ipam.options});
  if (ranges.empty()) return;
  const InArray configs{out, "Configs"};
  for (const IpamRange& range : ranges) {
    const InObject config{out};
    write_member(out, "Subnet", range.subnet, omit_empty);
    write_member(out, "Range", range.range, omit_empty);
    write_member(out, "Gateway", range.gateway, omit_empty);
  }
}

void write_attached_network(JsonWriter& out, const Network& network, const ClockOffsets& offsets) {
  const NetworkSpec& spec = network.spec;
  const Driver driver{spec.driver, spec.options};
  write_identity(out, network, offsets);
  {
    const InObject shown{out, "Spec"};
    write_member(out, "Name", spec.name);
    write_member(out, "Labels", spec.labels);
    write_member(out, "DriverConfiguration", driver);
    write_member(out, "Internal", spec.internal, omit_empty);
    write_member(out, "Attachable", spec.attachable, omit_empty);
    write_member(out, "Ingress", spec.ingress, omit_empty);
    if (!spec.ipam.ranges.empty()) write_ipam_options(out, spec.ipam, spec.ipam.ranges);
    write_member(out, "ConfigFrom", spec.config_from, omit_empty);
    write_member(out, "Scope", std::string{"swarm"});
  }
  write_member(out, "DriverState", driver);
  write_ipam_options(out, spec.ipam, network.ranges);
}

}  // namespace

void render_service(JsonWriter& out, const Service& service, const ClockOffsets& offsets,
                    const std::optional<ServiceStatus>& status) {
  const InObject object{out};
  write_identity(out, service, offsets);
  write_member(out, "Spec", service.spec);
  write_member(out, "PreviousSpec", service.previous_spec, omit_empty);
  write_endpoint(out, service);
  if (service.update_status) write_update_status(out, *service.update_status, offsets);
  if (status) {
    const InObject counts{out, "ServiceStatus"};
    write_member(out, "RunningTasks", status->running);
    write_member(out, "DesiredTasks", status->desired);
    write_member(out, "CompletedTasks", status->completed);
  }
  if (service.job_status) {
    const InObject job{out, "JobStatus"};
    write_index(out, "JobIteration", service.job_status->iteration);
    write_member(out, "LastExecution", to_wall_time(offsets, service.job_status->last_execution));
    if (service.schedule) write_member(out, "NextExecution", service.schedule->next_tick, omit_empty);
  }
}

Labels shown_engine_labels(const Node& node) {
  Labels labels = node.description.engine.labels;
  if (!node.release.version.empty()) labels["shoal.version"] = node.release.version;
  return labels;
}

void render_node(JsonWriter& out, const Node& node, const ClockOffsets& offsets) {
  const InObject object{out};
  write_identity(out, node, offsets);
  write_member(out, "Spec", node.spec);
  NodeDescription description = node.description;
  description.engine.labels = shown_engine_labels(node);
  write_member(out, "Description", description);
  write_member(out, "Status", node.status);
  if (!node.manager_address) return;
  const InObject manager{out, "ManagerStatus"};
  write_member(out, "Leader", node.leads, omit_empty);
  write_member(out, "Reachability", std::string{reachability_of(node)});
  write_member(out, "Addr", node.manager_address);
}

void render_blob(JsonWriter& out, const Blob& blob, const ClockOffsets& offsets) {
  const InObject object{out};
  write_identity(out, blob, offsets);
  const InObject spec{out, "Spec"};
  write_member(out, "Name", shown_name(blob));
  write_member(out, "Labels", blob.spec.labels);
  if (blob.kind == BlobKind::config) write_member(out, "Data", blob.spec.data, omit_empty);
  write_member(out, "Driver", blob.spec.driver, omit_empty);
  write_member(out, "Templating", blob.spec.templating, omit_empty);
}

void render_cluster(JsonWriter& out, const Cluster& cluster, Tokens tokens) {
  ClusterSpec spec = cluster.spec;
  spec.ca.signing_key.clear();
  // Clients post the spec back, and a certificate without its key would ask for an external CA.
  spec.ca.signing_certificate.clear();

  const InObject object{out};
  write_identity(out, cluster, cluster.clock_offsets);
  write_member(out, "Spec", spec);
  write_member(out, "TLSInfo", cluster.authority.tls);
  write_member(out, "RootRotationInProgress", cluster.next_authority.has_value());
  write_member(out, "DefaultAddrPool", cluster.address_pools);
  write_member(out, "SubnetSize", cluster.subnet_size);
  write_member(out, "DataPathPort", cluster.data_path_port);
  if (tokens == Tokens::shown) write_member(out, "JoinTokens", cluster.tokens);
}

void render_swarm_info(JsonWriter& out, const LocalStatus& status, const Snapshot* snapshot) {
  const InObject object{out};
  write_member(out, "NodeID", status.node);
  write_member(out, "NodeAddr", status.address);
  write_member(out, "LocalNodeState", status.state);
  write_member(out, "ControlAvailable", status.is_manager);
  write_member(out, "Error", status.error);
  write_member(out, "RemoteManagers", status.managers.empty() ? Json{} : to_json(status.managers));
  write_member(out, "Warnings", status.warnings, omit_empty);
  if (snapshot == nullptr) return;
  const Table<Node>& nodes = snapshot->all<Node>();
  write_member(out, "Nodes", nodes.size());
  write_member(out, "Managers",
               std::ranges::count_if(nodes, [](const auto& node) { return is_manager(*node.second); }));
  out.key("Cluster");
  render_cluster(out, snapshot->cluster(), Tokens::hidden);
}

void TaskRenderer::render(JsonWriter& out, const Task& task) {
  const TaskTemplate& task_template = snapshot_.task_template_of(task);
  const InObject object{out};
  write_identity(out, task, clock_offsets_of(snapshot_));
  write_member(out, "Labels", Labels{});
  out.key("Spec");
  out.raw(spec_text(task_template));
  write_member(out, "ServiceID", task.service);
  write_member(out, "Slot", task.slot, omit_empty);
  write_member(out, "NodeID", task.node, omit_empty);
  write_task_status(out, snapshot_, task);
  write_member(out, "DesiredState", task.desired);
  render_attachments(out, task, task_template);
  write_member(out, "GenericResources", task.generic_resources, omit_empty);
  if (task.job_iteration) write_index(out, "JobIteration", *task.job_iteration);
  write_member(out, "Volumes", Json{});  // Cluster volumes, which Shoal does not have.
}

void TaskRenderer::render_attachments(JsonWriter& out, const Task& task, const TaskTemplate& task_template) {
  // The cluster knows no address on a network whose addresses each engine gives out.
  std::vector<NetworkId> unaddressed;
  for (const NetworkAttachment& attachment : task_template.spec.networks) {
    const Network* network = snapshot_.find(attachment.target);
    if (network != nullptr && !is_overlay(*network)) unaddressed.push_back(network->id);
  }
  if (task.interfaces.empty() && unaddressed.empty()) return;

  const InArray attachments{out, "NetworksAttachments"};
  const auto write_attachment = [&](const NetworkId& network, const std::vector<Cidr>& addresses) {
    const InObject attachment{out};
    out.key("Network");
    out.raw(network_text(network));
    write_member(out, "Addresses", addresses, omit_empty);
  };
  for (const Interface& interface : task.interfaces) write_attachment(interface.network, {interface.address});
  for (const NetworkId& network : unaddressed) write_attachment(network, {});
}

const std::string& TaskRenderer::spec_text(const TaskTemplate& task_template) {
  std::string& text = specs_[task_template.id];
  if (text.empty()) {
    TaskSpec shown = task_template.spec;
    hide_invalid_name_servers(shown.container);
    if (!shows_values_) conceal_values(shown);
    Json spec = to_json(shown);
    spec.erase("Runtime");  // Swarm shows it in the service only.
    text = spec.dump();
  }
  return text;
}

const std::string& TaskRenderer::network_text(const NetworkId& id) {
  std::string& text = networks_[id];
  if (!text.empty()) return text;
  text = to_json_text([&](JsonWriter& out) {
    const InObject object{out};
    if (const Network* network = snapshot_.find(id)) {
      write_attached_network(out, *network, clock_offsets_of(snapshot_));
    } else {
      write_member(out, "ID", id);
    }
  });
  return text;
}

}  // namespace shoal::api

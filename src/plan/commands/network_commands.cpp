#include "model/state/lookup.hpp"
#include "model/validate/validate.hpp"
#include "plan/allocator/ipam.hpp"
#include "plan/allocator/ports.hpp"
#include "plan/allocator/subnets.hpp"
#include "plan/commands/commands.hpp"
#include "plan/commands/rpc_error.hpp"
#include "plan/replace/gc.hpp"
#include "plan/replace/generations.hpp"

namespace shoal::plan {
namespace {

bool is_predefined(std::string_view name) {
  return name == "host" || name == "bridge" || name == "none" || name == "default";
}

bool includes(const std::vector<NetworkAttachment>& attachments, const Network& network) {
  return std::ranges::find(attachments, network.id, &NetworkAttachment::target) != attachments.end();
}

// A service that recorded a network by its name, and not by its ID, moves to the successor when that network is
// replaced and then removed. Its client sees no change in the name, so it sends no update for the service.
bool follows_name(const Service& service, const Network& network) {
  const auto written = service.network_names.find(network.id);
  return is_replaced(network) && holds_name(service) && written != service.network_names.end() &&
         written->second == network.spec.name;
}

void retarget(ServiceSpec& spec, const NetworkId& from, const NetworkId& to) {
  for (auto* attachments : {&spec.task.networks, &spec.networks}) {
    for (NetworkAttachment& attachment : *attachments) {
      if (attachment.target == from) attachment.target = to;
    }
  }
}

// The service, moved to another network. All else stays, so a rollback still undoes the user's last update. The
// orchestrator allocates its new virtual IPs.
Service moved(Service service, const Network& from, const Network& to) {
  retarget(service.spec, from.id, to.id);
  if (service.previous_spec) retarget(*service.previous_spec, from.id, to.id);
  service.network_names.erase(from.id);
  service.network_names[to.id] = to.spec.name;
  service.update_status.reset();
  service.update_tally = {};
  return service;
}

// The objects that may use the network. No spec names the ingress network, so for that one they are all objects.
template <class T>
std::vector<const T*> possible_users(const Snapshot& snapshot, const Network& network, const std::set<Id<T>>& indexed) {
  std::vector<const T*> objects;
  if (network.spec.ingress) {
    for (const auto& [id, object] : snapshot.all<T>()) objects.push_back(object.get());
  } else {
    for (const Id<T>& id : indexed) objects.push_back(snapshot.find(id));
  }
  return objects;
}

Result<> check_no_service_uses(const Snapshot& snapshot, const Network& network) {
  for (const Service* service : possible_users(snapshot, network, snapshot.network_index().services_on(network.id))) {
    const ServiceId& id = service->id;
    if (is_deleted(*service)) continue;
    if (network.spec.ingress && has_ingress_port(service->ports)) {
      return refuse_for_now(
          "ingress network cannot be removed because service {} depends on it; remove the published ports of {} first",
          id, service->spec.name);
    }
    if (!attaches_to(service->spec, network.id) || follows_name(*service, network)) continue;
    // During a replacement the service may be about to be removed too. "has active endpoints" is Docker's phrase for a
    // network that is only briefly in use, so callers that know it retry.
    const bool is_replacing = is_replaced(network) || is_replaced(*service);
    return refuse_for_now("network {} {}is in use by service {}; remove {}, or detach it with --network-rm", network.id,
                          is_replacing ? "has active endpoints: it " : "", id, shown_name(*service));
  }
  return {};
}

// Tasks that were told to stop do not count. A replaced network is not checked, as it is kept until its tasks end.
Result<> check_no_task_uses(const Snapshot& snapshot, const Network& network) {
  if (is_replaced(network)) return {};
  const Table<Task>& holders = snapshot.tasks_in(network.id);
  const std::set<TaskTemplateId>& attached = snapshot.network_index().task_templates_on(network.id);
  for (const TaskTemplate* task_template : possible_users(snapshot, network, attached)) {
    const TaskTemplateId& id = task_template->id;
    const bool attaches = includes(task_template->spec.networks, network);
    if (find_undeleted(snapshot, task_template->service) == nullptr || !(attaches || network.spec.ingress)) continue;
    for (const auto& [task_id, task] : snapshot.tasks_of(task_template->service)) {
      if (task->task_template != id || !is_live(*task) || !(attaches || holders.contains(task_id))) continue;
      return refuse_for_now("network {} is in use by task {}; let the update of {} finish", network.id, task_id,
                            task_template->service_name);
    }
  }
  return {};
}

Result<> check_no_attached_container_uses(const Snapshot& snapshot, const Network& network) {
  for (const LeaseId& id : snapshot.network_index().leases_on(network.id)) {
    const Lease* lease = snapshot.find(id);
    if (!is_active(*lease)) continue;
    return refuse_for_now(
        "network {} {}is in use by task {}, which is the container {} on node {}; stop or disconnect it", network.id,
        is_replaced(network) ? "has active endpoints: it " : "", id,
        lease->guest.names.empty() ? "being created" : lease->guest.names.front(),
        snapshot.find(lease->node)->description.hostname);
  }
  return {};
}

// An encrypted network never shares a network group with a plain one, or its traffic would go in plain text.
bool can_share_network_group(const Network& one, const Network& other) {
  return is_overlay(one) && is_overlay(other) && is_encrypted(one) == is_encrypted(other);
}

// A new network may overlap its predecessors, and deleted networks that are still stored. If neither it nor the network
// that it replaces names a subnet, it keeps that network's subnet.
Result<std::vector<IpamRange>> ranges_for(const Snapshot& snapshot, const NetworkSpec& spec, const Network* holder) {
  const auto is_named = [](const IpamRange& range) { return range.subnet.has_value(); };
  const bool is_automatic = std::ranges::none_of(spec.ipam.ranges, is_named);
  if (is_automatic && holder != nullptr && is_overlay(*holder) && holder->spec.ipam.ranges == spec.ipam.ranges)
    return holder->ranges;
  const auto may_overlap = [&](const Network& other) { return is_deleted(other) || other.spec.name == spec.name; };
  return choose_ranges(snapshot.cluster(), snapshot, spec.ipam.ranges, ranges_of_nodes(snapshot), may_overlap);
}

}  // namespace

Result<Edit> run(const Snapshot& snapshot, const CreateNetwork& command, const Context& context) {
  Network network{.id = {context.mint_id()}, .meta = new_meta(snapshot, context), .spec = command.spec};
  NetworkSpec& spec = network.spec;
  if (spec.driver.empty()) spec.driver = overlay_driver;
  if (is_overlay(network) && spec.ipam.driver.empty()) spec.ipam.driver = "default";

  if (is_predefined(spec.name)) {
    return fail(ErrorKind::forbidden, "{} is a pre-defined network and cannot be created; choose another name",
                spec.name);
  }
  if (const auto valid = validate(spec); !valid) return as_rpc(valid.error());
  if (const Network* ingress = ingress_network(snapshot); ingress != nullptr && spec.ingress) {
    return refuse(ErrorKind::conflict, "ingress network ({}) is already present; run `docker network rm {}` first",
                  ingress->id, ingress->spec.name);
  }
  const Network* holder = find_name_conflict(snapshot, network);
  if (holder != nullptr && (holder->spec.ingress || spec.ingress))
    return fail(ErrorKind::conflict, "network with name {} already exists", spec.name);
  if (holder != nullptr && !may_replace(command.replaces, spec, *holder))
    return fail(ErrorKind::conflict, "network with name {} already exists; {}", spec.name, how_to_replace);
  if (holder != nullptr && can_share_network_group(network, *holder)) network.group_id = network_group_of(*holder);
  if (is_overlay(network)) {
    auto ranges = ranges_for(snapshot, spec, holder);
    if (!ranges) return propagate(ranges);
    network.ranges = std::move(*ranges);
  }
  Edit edit = store_object(network, snapshot, context);
  if (holder != nullptr) mark_replaced(edit.batch, *holder, holder->spec == spec, snapshot);
  if (const Findings overlaps = find_overlaps(snapshot, network); !overlaps.empty()) {
    const Finding& first = overlaps.front();
    edit.receipt.warnings.push_back(fmt::format("on node {}, {}; {}", first.node, first.cause, first.remedy));
  }
  return edit;
}

Result<Edit> run(const Snapshot& snapshot, const RemoveNetwork& command, const Context& context) {
  const auto found = look_up_network(snapshot, command.reference);
  if (!found) return propagate(found);
  const Network& network = **found;
  if (network.predefined) {
    return refuse_for_now("{} ({}) is a swarm predefined network and cannot be removed", network.spec.name, network.id);
  }
  if (const auto unused = check_no_service_uses(snapshot, network); !unused) return propagate(unused);
  if (const auto unused = check_no_task_uses(snapshot, network); !unused) return propagate(unused);
  if (const auto unused = check_no_attached_container_uses(snapshot, network); !unused) return propagate(unused);
  Edit edit = erase_object(network.id);
  if (is_needed(snapshot, network)) keep_as_deleted(edit.batch, network);
  give_name_back(edit.batch, network, snapshot);
  for (const ServiceId& id : snapshot.network_index().services_on(network.id)) {
    const Service* service = snapshot.find(id);
    if (!follows_name(*service, network)) continue;
    const auto successor = look_up_network(snapshot, network.spec.name);
    if (!successor) return propagate(successor);
    put_edited(edit.batch, moved(*service, network, **successor), snapshot, context);
  }
  return edit;
}

}  // namespace shoal::plan

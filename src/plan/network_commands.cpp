#include "model/lookup.hpp"
#include "model/validate.hpp"
#include "plan/addresses.hpp"
#include "plan/commands.hpp"
#include "plan/ports.hpp"
#include "plan/refusal.hpp"
#include "plan/subnets.hpp"

namespace shoal::plan {
namespace {

bool is_predefined(std::string_view name) {
  return name == "host" || name == "bridge" || name == "none" || name == "default";
}

bool includes(const std::vector<NetworkAttachment>& attachments, const Network& network) {
  return std::ranges::find(attachments, network.id, &NetworkAttachment::target) != attachments.end();
}

Result<> check_no_service_uses(const Snapshot& snapshot, const Network& network) {
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (network.spec.ingress && has_ingress_port(service->ports)) {
      return refuse_for_now(
          "ingress network cannot be removed because service {} depends on it; remove the published ports of {} first",
          id, service->spec.name);
    }
    if (includes(service->spec.task.networks, network) || includes(service->spec.networks, network)) {
      return refuse_for_now("network {} is in use by service {}; remove {}, or detach it with --network-rm", network.id,
                            id, service->spec.name);
    }
  }
  return {};
}

// Tasks that were told to stop do not count.
Result<> check_no_task_uses(const Snapshot& snapshot, const Network& network) {
  const Table<Task>& holders = snapshot.tasks_in(network.id);
  for (const auto& [id, blueprint] : snapshot.all<Blueprint>()) {
    const bool attaches = includes(blueprint->spec.networks, network);
    if (snapshot.find(blueprint->service) == nullptr || !(attaches || network.spec.ingress)) continue;
    for (const auto& [task_id, task] : snapshot.tasks_of(blueprint->service)) {
      if (task->blueprint != id || !is_live(*task) || !(attaches || holders.contains(task_id))) continue;
      return refuse_for_now("network {} is in use by task {}; let the update of {} finish", network.id, task_id,
                            blueprint->service_name);
    }
  }
  return {};
}

Result<> check_no_guest_uses(const Snapshot& snapshot, const Network& network) {
  for (const auto& [id, lease] : snapshot.all<Lease>()) {
    if (lease->network != network.id || !is_active(*lease)) continue;
    return refuse_for_now(
        "network {} is in use by task {}, which is the container {} on node {}; stop or disconnect it", network.id, id,
        lease->guest.names.empty() ? "being created" : lease->guest.names.front(),
        snapshot.find(lease->node)->description.hostname);
  }
  return {};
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
  if (is_name_taken(snapshot.all<Network>(), spec.name)) {
    return fail(ErrorKind::conflict, "network with name {} already exists", spec.name);
  }
  if (is_overlay(network)) {
    auto ranges =
        choose_ranges(snapshot.cluster(), snapshot.all<Network>(), spec.ipam.ranges, ranges_of_nodes(snapshot));
    if (!ranges) return pass_on(ranges);
    network.ranges = std::move(*ranges);
  }
  Edit edit = storing(network, snapshot, context);
  if (const Findings overlaps = find_overlaps(snapshot, network); !overlaps.empty()) {
    const Finding& first = overlaps.front();
    edit.receipt.warnings.push_back(fmt::format("on node {}, {}; {}", first.node, first.cause, first.remedy));
  }
  return edit;
}

Result<Edit> run(const Snapshot& snapshot, const RemoveNetwork& command, const Context& /*context*/) {
  const auto found = look_up_network(snapshot.all<Network>(), command.reference);
  if (!found) return pass_on(found);
  const Network& network = **found;
  if (network.predefined) {
    return refuse_for_now("{} ({}) is a swarm predefined network and cannot be removed", network.spec.name, network.id);
  }
  if (const auto unused = check_no_service_uses(snapshot, network); !unused) return pass_on(unused);
  if (const auto unused = check_no_task_uses(snapshot, network); !unused) return pass_on(unused);
  if (const auto unused = check_no_guest_uses(snapshot, network); !unused) return pass_on(unused);
  return erasing(network.id);
}

}  // namespace shoal::plan

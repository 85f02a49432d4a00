#include "swarm/way_back.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "model/state/outdated.hpp"
#include "model/volumes/storage.hpp"
#include "plan/orchestrator/orchestrate.hpp"

namespace shoal::swarm {
namespace {

bool keeps_data(const Mount& mount) { return is_lasting_volume(mount) || is_lasting_bind(mount); }

// The slots that have a task, and then the lowest free numbers for those that have none.
std::set<std::uint64_t> slot_numbers_of(const Snapshot& state, const Service& service) {
  std::set<std::uint64_t> numbers;
  const std::uint64_t replicas = service.spec.mode.replicated->replicas;
  for (const bool wants_live : {true, false}) {
    for (const auto& [id, task] : state.tasks_of(service.id)) {
      if (is_live(*task) == wants_live && numbers.size() < replicas) numbers.insert(task->slot);
    }
  }
  for (std::uint64_t number = 1; numbers.size() < replicas; ++number) numbers.insert(number);
  return numbers;
}

}  // namespace

Fields<SwarmNode> SwarmNode::fields() {
  return {field<&SwarmNode::hostname>("Hostname"), field<&SwarmNode::availability>("Availability"),
          field<&SwarmNode::is_manager>("Manager")};
}

Fields<SlotPlace> SlotPlace::fields() { return {field<&SlotPlace::slot>("Slot"), field<&SlotPlace::node>("NodeID")}; }

Fields<StatefulService> StatefulService::fields() {
  return {field<&StatefulService::id>("ID"), field<&StatefulService::name>("Name"),
          field<&StatefulService::slots>("Slots"), field<&StatefulService::is_named_by_slot>("NamedBySlot"),
          field<&StatefulService::excluded_nodes>("ExcludedNodes")};
}

Fields<WayBack> WayBack::fields() {
  return {field<&WayBack::nodes>("Nodes"), field<&WayBack::inventory>("Inventory"),
          field<&WayBack::services>("Services"), field<&WayBack::half_updated>("HalfUpdated")};
}

std::vector<std::string> half_updated_services(const Snapshot& state) {
  std::vector<std::string> names;
  for (const auto& [id, service] : state.all<Service>()) {
    const auto runs_earlier_spec = [&](const auto& entry) {
      return is_live(*entry.second) && is_outdated(state, *service, *entry.second);
    };
    if (plan::is_paused(*service) && std::ranges::any_of(state.tasks_of(id), runs_earlier_spec))
      names.push_back(service->spec.name);
  }
  return names;
}

WayBack plan_way_back(const Snapshot& imported) {
  WayBack way_back{.inventory = inventory_of(imported), .half_updated = half_updated_services(imported)};
  for (const auto& [id, node] : imported.all<Node>())
    way_back.nodes[id] = {node->description.hostname, node->spec.availability, is_manager(*node)};
  for (const auto& [id, service] : imported.all<Service>()) {
    const std::vector<std::string> sources = mount_sources(service->spec.task.container, keeps_data);
    // A service that has finished must not run again.
    const RestartPolicy policy = service->spec.task.restart_policy.value_or(RestartPolicy{});
    const bool always_restarts = policy.condition == RestartCondition::any && policy.max_attempts == 0;
    const bool is_running =
        std::ranges::any_of(imported.tasks_of(id), [](const auto& entry) { return is_live(*entry.second); });
    if (!service->spec.mode.replicated || (always_restarts ? sources.empty() : !is_running)) continue;
    StatefulService& stateful = way_back.services.emplace_back(StatefulService{id, service->spec.name});
    stateful.is_named_by_slot = join(sources, " ").contains(".Task.Slot");
    for (const std::uint64_t number : slot_numbers_of(imported, *service)) stateful.slots.push_back({number});
    const NodeSelector selector{service->spec.task.placement};
    for (const auto& [node_id, node] : imported.all<Node>()) {
      if (!selector.admits(*node)) stateful.excluded_nodes.insert(node_id);
    }
  }
  follow_data(way_back, imported);
  return way_back;
}

void follow_data(WayBack& way_back, const Snapshot& state) {
  for (StatefulService& service : way_back.services) {
    for (SlotPlace& place : service.slots) {
      if (const VolumeAffinity* affinity = state.find(affinity_id(service.name, place.slot)))
        place.node = affinity->node;
    }
  }
}

std::vector<std::string> pause_drained_nodes_with_data(WayBack& way_back) {
  std::vector<std::string> hostnames;
  for (const StatefulService& service : way_back.services) {
    for (const SlotPlace& place : service.slots) {
      const auto node = way_back.nodes.find(place.node);
      if (node == way_back.nodes.end() || node->second.availability != Availability::drain) continue;
      node->second.availability = Availability::pause;
      hostnames.push_back(node->second.hostname);
    }
  }
  return hostnames;
}

Result<> check_quorum(const WayBack& way_back, const std::set<NodeId>& nodes) {
  int majority = 0;
  for (const auto& [id, node] : way_back.nodes) {
    if (node.is_manager) majority += nodes.contains(id) ? 1 : -1;
  }
  if (majority > 0) return {};
  return fail(ErrorKind::conflict, "too few of Swarm's managers are left for a quorum; bring them back");
}

std::size_t placeable_slots(const StatefulService& service, const WayBack& way_back) {
  std::size_t count = 0;
  for (const auto& [slot, node] : service.slots) {
    const bool can_use_node = node.empty() || (way_back.nodes.contains(node) && !service.excluded_nodes.contains(node));
    if (!can_use_node || (service.is_named_by_slot && slot != count + 1)) break;
    ++count;
  }
  return count;
}

}  // namespace shoal::swarm

#include "plan/nodes/relay_manager.hpp"

#include <algorithm>

#include "model/labels/label_text.hpp"
#include "model/view/manager_info.hpp"

namespace shoal::plan {
namespace {

constexpr std::string_view hub_label = "shoal.hub";

// Best first.
enum class HubFitness { labelled, without_nat, behind_nat, none };

HubFitness fitness_as_hub(const Node& node) {
  if (node.fenced || node.network_info.wireguard_key.empty()) return HubFitness::none;
  if (label_value(node.spec.labels, hub_label) == "true") return HubFitness::labelled;
  const Ipv4 seen = Ipv4::parse(node.status.address).value_or(Ipv4{});
  return std::ranges::count(node.network_info.addresses, seen) > 0 ? HubFitness::without_nat : HubFitness::behind_nat;
}

}  // namespace

Result<> check_takes_another_manager(const Snapshot& snapshot) {
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (!node->manager_address || !node->network_info.is_relay_node) continue;
    return fail(ErrorKind::unsupported,
                "{} is a {} node, so it must be the only manager; for several, move the swarm to a Linux node with "
                "`shoal backup` and `shoal restore`",
                node->description.hostname, node->description.platform.os == "windows" ? "Windows" : "relay");
  }
  return {};
}

NodeId choose_hub(const Snapshot& snapshot) {
  const Node* leader = recorded_leader(snapshot.all<Node>());
  if (leader == nullptr) return {};
  if (!leader->network_info.is_relay_node) return leader->id;
  const auto rank = [](const auto& entry) { return std::pair{fitness_as_hub(*entry.second), entry.second->number}; };
  const Node& best = *std::ranges::min_element(snapshot.all<Node>(), {}, rank)->second;
  return fitness_as_hub(best) != HubFitness::none ? best.id : NodeId{};
}

bool may_change_hub(const Snapshot& snapshot, const Node& before, const Node& after) {
  if (after.leads) return before.network_info.is_relay_node != after.network_info.is_relay_node;
  if (fitness_as_hub(before) == fitness_as_hub(after)) return false;
  const Node* leader = recorded_leader(snapshot.all<Node>());
  return leader != nullptr && leader->network_info.is_relay_node;
}

}  // namespace shoal::plan

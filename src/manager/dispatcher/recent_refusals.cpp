#include "manager/dispatcher/recent_refusals.hpp"

#include "protocol/messages.hpp"

namespace shoal::manager {
namespace {

constexpr Duration refusal_lifetime = 8s;

Finding duplicate_finding(const Node& node, const std::string& address) {
  return {.node = node.description.hostname,
          .subject = "node",
          .cause = fmt::format("the machine at {} was refused, because it has the same identity as {}, as a clone of "
                               "its disk would",
                               address, describe_connected_machine(&node, address)),
          .remedy = fmt::format("run `docker swarm leave` on the machine at {}, give it a host name of its own, and "
                                "join it again. If that is the original, {}",
                                address, advice_for_refused_original(&node))};
}

}  // namespace

// The addresses are equal behind one NAT, or when a manager's clone advertises the address of the refused original.
std::string describe_connected_machine(const Node* node, const std::string& refused_address) {
  if (node == nullptr || node->status.address == refused_address) return "another machine";
  return "the machine at " + node->status.address;
}

// A refused manager cannot take its place again, because its clone has voted and stored writes in its name.
std::string_view advice_for_refused_original(const Node* node) {
  if (node != nullptr && is_manager(*node))
    return "demote the node and shut the other machine down first, and keep the host name";
  return "shut the other machine down instead, and restart the original's daemon";
}

bool RecentRefusals::note(const NodeId& node, RefusalCause cause, const std::string& address, Instant now) {
  const auto [entry, is_new] = entries_.try_emplace({node, cause, address});
  entry->second = {.last_at = now, .is_repeated = !is_new};
  return is_new;
}

void RecentRefusals::expire(Instant now) {
  std::erase_if(entries_, [now](const auto& entry) { return now - entry.second.last_at > refusal_lifetime; });
}

bool RecentRefusals::contains(const NodeId& node, RefusalCause cause) const {
  const auto found = entries_.lower_bound({node, cause, ""});
  return found != entries_.end() && std::get<NodeId>(found->first) == node &&
         std::get<RefusalCause>(found->first) == cause;
}

Findings RecentRefusals::findings(const Snapshot& snapshot) const {
  Findings findings;
  for (const auto& [key, entry] : entries_) {
    const auto& [id, cause, address] = key;
    const Node* node = snapshot.find(id);
    if (cause == RefusalCause::duplicate) {
      // A single refusal may be of a connection that the node itself had already given up.
      if (node != nullptr && entry.is_repeated) findings.push_back(duplicate_finding(*node, address));
    } else if (cause == RefusalCause::lost_in_copy || node == nullptr || node->fenced) {
      findings.push_back(to_finding(fmt::format("node {} at {}", id, address), protocol::rolled_back_reason, ""));
    }
  }
  return findings;
}

}  // namespace shoal::manager

#include "agent/session/peer_health_check.hpp"

#include <algorithm>

namespace shoal::agent {
namespace {

// A dead node is noticed after 2 to 2.4 s. One probe in ten being lost makes a false alarm every 11 hours.
constexpr Duration probe_interval = 400ms;
constexpr int max_misses = 5;

}  // namespace

std::set<NodeId> routers_in_use(const Topology& topology) {
  std::set<NodeId> nodes;
  for (const auto& [id, endpoint] : topology.endpoints) {
    if (!endpoint->serving || endpoint->guest || endpoint->node == topology.settings.self) continue;
    const Peer* peer = find_in(topology.peers, endpoint->node);
    if (peer != nullptr && peer->answers_probes) nodes.insert(peer->id);
  }
  return nodes;
}

PeerHealthCheck::PeerHealthCheck(network::DataPlane& data_plane, std::function<void()> on_change)
    : data_plane_(data_plane), on_change_(std::move(on_change)), job_(run()) {
  if (const Ptr<Topology> saved = data_plane.topology()) silent_ = saved->silent;
  for (const NodeId& node : silent_) misses_[node] = max_misses;
}

void PeerHealthCheck::follow(Ptr<Topology> topology) {
  if (topology == followed_) return;
  followed_ = std::move(topology);
  const std::set<NodeId> nodes = followed_ ? routers_in_use(*followed_) : std::set<NodeId>{};
  std::erase_if(misses_, [&nodes](const auto& entry) { return !nodes.contains(entry.first); });
  for (const NodeId& node : nodes) misses_.try_emplace(node, 0);
}

Async<> PeerHealthCheck::run() {
  while (true) {
    follow(data_plane_.topology());
    Probe wanted;
    for (const auto& [node, misses] : misses_) wanted.routers.insert(node);
    auto probe = data_plane_.probe(std::move(wanted), probe_interval);
    const Probe replies = co_await probe;

    std::vector<NodeId> silent;
    for (auto& [node, misses] : misses_) {
      misses = replies.routers.contains(node) ? 0 : std::min(misses + 1, max_misses);
      if (misses == max_misses) silent.push_back(node);
    }
    if (std::exchange(silent_, silent) != silent) on_change_();
  }
}

}  // namespace shoal::agent

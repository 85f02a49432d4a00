#include "manager/dispatcher/failure_detector.hpp"

#include <algorithm>

#include "protocol/messages.hpp"

namespace shoal::manager {
namespace {

// A node is probed once it has missed a heartbeat. Once it misses probes too, it no longer proves that the manager's
// own link works.
constexpr Duration probe_after = protocol::max_heartbeat_interval + FailureDetector::tick;
constexpr Duration no_witness_after = probe_after + FailureDetector::tick;

constexpr Duration abandoned_timeout = 5min;
constexpr Duration isolation_timeout = 2min;
constexpr int max_gateway_tries = 10;

}  // namespace

void FailureDetector::record_heartbeat(const NodeId& node) {
  Record& record = records_[node];
  record = {.has_router = record.has_router, .is_router_proven = record.is_router_proven};
}

Probe FailureDetector::to_probe() const {
  Probe probe;
  for (const auto& [id, record] : records_) {
    const bool is_in_doubt = !record.is_router_proven || record.daemon_silence >= probe_after;
    if (id != self_ && record.has_router && is_in_doubt) probe.routers.insert(id);
  }
  const bool has_one_worker = records_.size() - records_.count(self_) == 1;
  probe.gateway = has_one_worker && (is_gateway_proven_ ? is_alone(probe_after) : gateway_tries_ < max_gateway_tries);
  return probe;
}

void FailureDetector::advance(const Table<Node>& nodes, Duration period, const Probe& replies) {
  if (to_probe().gateway && !is_gateway_proven_) ++gateway_tries_;
  is_gateway_proven_ |= replies.gateway;

  std::erase_if(records_,
                [&](const auto& entry) { return !nodes.contains(entry.first) || nodes.at(entry.first)->fenced; });
  for (const auto& [id, node] : nodes) {
    if (node->fenced) continue;
    // A node that has not been heard since this leader started gets extra time to notice and reconnect.
    Record& record = records_.try_emplace(id, Record{.charged = -protocol::missed_heartbeats * period}).first->second;
    record.has_router = node->answers_probes;
    record.daemon_silence += tick;
    if (replies.routers.contains(id)) {
      record.is_router_proven = true;
      record.silence = record.charged = 0s;
    } else {
      record.silence += tick;
      record.charged += tick;
    }
  }

  // Several nodes seldom die at once. With one worker, the gateway shows which side the fault is on.
  const std::size_t workers = records_.size() - records_.count(self_);
  const bool has_no_witness = is_alone(no_witness_after);
  const bool doubts_own_link = has_no_witness && (workers > 1 || (is_gateway_proven_ && !replies.gateway));
  time_alone_ = has_no_witness ? time_alone_ + tick : 0s;
  const bool is_excused = doubts_own_link && time_alone_ < isolation_timeout;
  for (auto& [id, record] : records_) {
    if (is_excused && id != self_) record.charged = std::min<Duration>(record.charged, 0s);
    record.liveness = liveness_of(record, period);
    if (is_excused && record.liveness == LivenessState::silent) record.liveness = LivenessState::unreached;
  }
}

bool FailureDetector::is_alone(Duration for_at_least) const {
  return std::ranges::all_of(
      records_, [&](const auto& entry) { return entry.first == self_ || entry.second.silence >= for_at_least; });
}

LivenessState FailureDetector::liveness_of(const Record& record, Duration period) {
  const Duration overdue = period + protocol::max_heartbeat_interval;
  const Duration long_overdue = std::max(overdue, protocol::missed_heartbeats * period);
  if (record.charged >= (record.is_router_proven ? overdue : long_overdue)) return LivenessState::dead;
  if (record.daemon_silence > std::max(abandoned_timeout, long_overdue)) return LivenessState::abandoned;
  return record.daemon_silence >= overdue ? LivenessState::silent : LivenessState::heard;
}

LivenessState FailureDetector::liveness(const NodeId& node) const {
  const auto found = records_.find(node);
  return found != records_.end() ? found->second.liveness : LivenessState::heard;
}

}  // namespace shoal::manager

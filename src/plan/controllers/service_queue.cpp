#include "plan/controllers/service_queue.hpp"

#include "plan/orchestrator/orchestrator_pass.hpp"

namespace shoal::plan {
namespace {

// A pass reads all of the service's tasks, and for a global service all nodes.
std::size_t cost_of_pass(const Snapshot& snapshot, const ServiceId& id, const Batch& batch) {
  const Service* service = snapshot.find(id);
  const std::size_t nodes = service != nullptr && is_global(*service) ? snapshot.all<Node>().size() : 0;
  return RoundAllowance::decision_cost + snapshot.tasks_of(id).size() + nodes +
         (batch.size() * RoundAllowance::write_cost);
}

}  // namespace

void ServiceQueue::insert(const ServiceId& service) {
  if (!backlog_.services.contains(service)) recent_.services.push(service);
}

std::optional<ServiceId> ServiceQueue::next() {
  const Lane* lane = open_lane();
  if (lane == nullptr) return std::nullopt;
  return lane->services.front();
}

void ServiceQueue::record_pass(const Snapshot& snapshot, const Batch& batch) {
  Lane& lane = *open_lane();
  lane.allowance.spend(cost_of_pass(snapshot, lane.services.front(), batch));
  if (batch.empty()) {
    lane.services.pop();
  } else if (lane.allowance.is_spent()) {
    backlog_.services.push(lane.services.pop());
  }
}

void ServiceQueue::begin_round() {
  recent_.allowance.renew();
  backlog_.allowance.renew();
}

ServiceQueue::Lane* ServiceQueue::open_lane() {
  for (Lane* lane : {&recent_, &backlog_}) {
    if (!lane->services.empty() && !lane->allowance.is_spent()) return lane;
  }
  return nullptr;
}

}  // namespace shoal::plan

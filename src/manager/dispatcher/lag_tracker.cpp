#include "manager/dispatcher/lag_tracker.hpp"

namespace shoal::manager {

void LagTracker::advance(const NodeId& node, Revision confirmed, Revision current, Duration tick) {
  Record& record = records_[node];
  if (confirmed >= record.awaited) {
    record = {.awaited = current};
  } else {
    record.lag += tick;
  }
}

Duration LagTracker::lag(const NodeId& node, Revision confirmed) const {
  const auto found = records_.find(node);
  return found != records_.end() && confirmed < found->second.awaited ? found->second.lag : Duration{};
}

}  // namespace shoal::manager

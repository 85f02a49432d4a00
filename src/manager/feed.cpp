#include "manager/feed.hpp"

#include "plan/derive_view.hpp"

namespace shoal::manager {

void Feed::invalidate(Revision previous) {
  confirmed_ = confirmed(previous);
  is_stale_ = true;
}

void Feed::acknowledge(Revision revision) { confirmed_ = std::max(confirmed_, std::min(revision, last_sent_)); }

Revision Feed::confirmed(Revision current) const {
  const bool is_up_to_date = !is_stale_ && confirmed_ >= last_sent_;
  return is_up_to_date ? current : confirmed_;
}

std::optional<protocol::Message> Feed::next(const Snapshot& snapshot, Revision settled) {
  if (std::exchange(is_stale_, false)) {
    if (auto message = refresh(snapshot)) return message;
  }
  if (!wants(settled)) return std::nullopt;
  told_settled_ = settled;
  return protocol::Settled{settled};
}

std::optional<protocol::Message> Feed::refresh(const Snapshot& snapshot) {
  View view = plan::derive_view(snapshot, node_);
  std::optional<protocol::Message> message;
  if (sent_) {
    message = compare(*sent_, view);
  } else {
    message = protocol::WholeView{view};
    first_sent_ = view.topology.stamp.revision;
  }
  if (message) last_sent_ = view.topology.stamp.revision;
  for (const auto& [id, assignment] : view.assignments)
    highest_fence_ = std::max(highest_fence_, assignment->task.fence);
  for (const auto& [id, lease] : view.leases) highest_fence_ = std::max(highest_fence_, lease->fence);
  sent_ = std::move(view);
  return message;
}

}  // namespace shoal::manager

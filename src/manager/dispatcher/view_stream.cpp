#include "manager/dispatcher/view_stream.hpp"

namespace shoal::manager {
namespace {

// A node's passes over its view take about 2 microseconds for each entry, which is 4% of this.
constexpr Duration update_interval_per_entry = 50us;
// Well below the 2 s for which a task waits for the nodes to acknowledge its address.
constexpr Duration max_update_interval = 250ms;
// After a quiet time, this many updates go out without a pause. That covers those of one task's start or stop.
constexpr int update_burst = 10;

}  // namespace

Duration view_update_interval(std::size_t entries) {
  return std::min(update_interval_per_entry * static_cast<Duration::rep>(entries), max_update_interval);
}

void ViewStream::note(const plan::ViewInvalidation& invalidation, Revision previous) {
  view_.note(invalidation);
  confirmed_ = confirmed(previous);
  is_stale_ = true;
}

void ViewStream::acknowledge(Revision revision) { confirmed_ = std::max(confirmed_, std::min(revision, last_sent_)); }

Revision ViewStream::confirmed(Revision current) const {
  const bool is_up_to_date = !is_stale_ && confirmed_ >= last_sent_;
  return is_up_to_date ? current : confirmed_;
}

std::optional<protocol::Message> ViewStream::next(const Snapshot& snapshot, Revision settled, Instant now) {
  if (now >= refresh_due_at()) {
    is_stale_ = false;
    if (auto message = refresh(snapshot)) {
      count_against_rate_limit(now);
      return message;
    }
  }
  if (!wants(settled)) return std::nullopt;
  told_settled_ = settled;
  return protocol::Settled{settled};
}

std::optional<protocol::Message> ViewStream::refresh(const Snapshot& snapshot) {
  if (!std::exchange(has_started_, true)) {
    protocol::WholeView whole{view_.start(snapshot)};
    first_sent_ = snapshot.revision();
    note_sent(whole.view);
    return whole;
  }
  auto changes = view_.catch_up(snapshot);
  if (!changes) return std::nullopt;
  note_sent(changes->changed);
  return std::move(*changes);
}

void ViewStream::note_sent(const View& view) {
  last_sent_ = view.topology.view_version.revision;
  for (const auto& [id, assignment] : view.assignments) {
    if (assignment && !assignment->task.interfaces.empty())
      highest_barrier_ = std::max(highest_barrier_, assignment->task.barrier_revision);
  }
  for (const auto& [id, lease] : view.leases) {
    if (lease) highest_barrier_ = std::max(highest_barrier_, lease->barrier_revision);
  }
}

void ViewStream::count_against_rate_limit(Instant now) {
  const Duration interval = view_update_interval(view_.entry_count());
  next_update_at_ = std::max(next_update_at_, now - ((update_burst - 1) * interval)) + interval;
}

}  // namespace shoal::manager

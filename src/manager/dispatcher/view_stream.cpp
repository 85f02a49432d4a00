#include "manager/dispatcher/view_stream.hpp"

namespace shoal::manager {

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

std::optional<protocol::Message> ViewStream::next(const Snapshot& snapshot, Revision settled) {
  if (std::exchange(is_stale_, false)) {
    if (auto message = refresh(snapshot)) return message;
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

}  // namespace shoal::manager

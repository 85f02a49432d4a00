// What one connected node has been sent, and how far it has got. It decides the next message, and does no I/O.
#pragma once

#include "plan/views/view_tracker.hpp"
#include "protocol/messages.hpp"

namespace shoal::manager {

// The time between a node's view updates while changes keep coming, by the number of entries in its view.
Duration view_update_interval(std::size_t entries);

// A slow node is never sent a backlog: the next message is the difference between the last view sent and the current
// one.
//
// However little an update holds, the node makes a few passes over its whole view to apply it. Updates are therefore
// rate-limited, and more strictly for a larger view, so that those passes take a bounded share of the node's time.
class ViewStream {
 public:
  explicit ViewStream(NodeId node) : view_(std::move(node)) {}

  // `previous` is the revision before the commit that caused the invalidation.
  void note(const plan::ViewInvalidation& invalidation, Revision previous);
  void acknowledge(Revision revision);

  // Whether the node has applied a view from this stream. A late acknowledgement from an earlier session does not
  // count.
  bool has_applied_any() const { return has_started_ && confirmed_ >= first_sent_; }
  // The newest revision that the node's kernel is known to agree with.
  Revision confirmed(Revision current) const;

  // Whether a task or lease on the node is waiting to hear that this revision has settled.
  bool wants(Revision settled) const { return settled > told_settled_ && highest_barrier_ > told_settled_; }

  // When the rate limit lets the view be brought up to date. Instant::max() if no commit has concerned it.
  Instant refresh_due_at() const { return is_stale_ ? next_update_at_ : Instant::max(); }
  bool has_updates(Revision settled, Instant now) const { return now >= refresh_due_at() || wants(settled); }
  std::optional<protocol::Message> next(const Snapshot& snapshot, Revision settled, Instant now);

 private:
  std::optional<protocol::Message> refresh(const Snapshot& snapshot);
  void note_sent(const View& view);
  void count_against_rate_limit(Instant now);

  plan::ViewTracker view_;
  bool has_started_ = false;
  bool is_stale_ = true;
  Instant next_update_at_ = Instant::min();
  Revision first_sent_ = 0;
  Revision last_sent_ = 0;
  Revision confirmed_ = 0;
  Revision highest_barrier_ = 0;
  Revision told_settled_ = 0;
};

}  // namespace shoal::manager

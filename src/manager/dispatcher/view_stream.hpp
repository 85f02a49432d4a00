// What one connected node has been sent, and how far it has got. It decides the next message, and does no I/O.
#pragma once

#include "plan/views/view_tracker.hpp"
#include "protocol/messages.hpp"

namespace shoal::manager {

// A slow node is never sent a backlog: the next message is the difference between the last view sent and the current
// one.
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

  bool has_updates(Revision settled) const { return is_stale_ || wants(settled); }
  std::optional<protocol::Message> next(const Snapshot& snapshot, Revision settled);

 private:
  std::optional<protocol::Message> refresh(const Snapshot& snapshot);
  void note_sent(const View& view);

  plan::ViewTracker view_;
  bool has_started_ = false;
  bool is_stale_ = true;
  Revision first_sent_ = 0;
  Revision last_sent_ = 0;
  Revision confirmed_ = 0;
  Revision highest_barrier_ = 0;
  Revision told_settled_ = 0;
};

}  // namespace shoal::manager

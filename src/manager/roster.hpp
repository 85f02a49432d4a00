// Which nodes are connected, when each was last heard, and which revision they have all applied.
#pragma once

#include "io/job.hpp"
#include "io/sync.hpp"
#include "manager/control.hpp"
#include "manager/feed.hpp"

namespace shoal::manager {

// What others may reach of a node's session.
struct Seat {
  explicit Seat(const NodeId& node) : feed(node) {}

  Feed feed;
  std::vector<protocol::Message> outbox;
  io::Nudge has_news;
  bool is_closed = false;

  void send(protocol::Message message);
  void close();
};

class Roster {
 public:
  explicit Roster(Control& control);

  // Seats a node for as long as the pointer is held, closing any session that it had before.
  std::shared_ptr<Seat> seat(const NodeId& node);
  // Null if the node is not connected.
  std::shared_ptr<Seat> find(const NodeId& node) const;
  void close_all();

  void heard_from(const NodeId& node) { last_heard_[node] = io::now(); }
  void mark_down(const NodeId& node, std::string reason);

  // To be called after each commit.
  void publish(const Diff& diff);

  Revision settled() const { return settled_; }
  // To be called when a seat's confirmed revision may have risen, or a seat has gone.
  void review_settled() { progress_.nudge(); }

 private:
  void for_each_seat(const std::function<void(const NodeId&, Seat&)>& visit);
  Async<> track_settled();
  Async<> watch_heartbeats();

  Control& control_;
  std::map<NodeId, std::weak_ptr<Seat>> seats_;
  std::map<NodeId, Instant> last_heard_;
  Revision published_;
  Revision settled_ = 0;
  io::Nudge progress_;
  io::Jobs loops_;
};

}  // namespace shoal::manager

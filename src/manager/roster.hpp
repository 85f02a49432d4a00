// Which nodes are connected, where each stands, and which revision they have all applied.
#pragma once

#include "io/job.hpp"
#include "io/sync.hpp"
#include "manager/control.hpp"
#include "manager/feed.hpp"
#include "manager/standing.hpp"

namespace shoal::manager {

// What others may reach of a node's session.
struct Seat {
  explicit Seat(const NodeId& node) : feed(node) {}

  Feed feed;
  std::vector<protocol::Message> outbox;
  io::Nudge has_news;
  bool is_closed = false;
  Instant taken_at = io::now();
  std::optional<protocol::NodeReport> report;
  std::map<std::string, io::Promise<protocol::Examined>> examinations;  // That the node has been asked for, by ID.
  std::vector<io::Promise<std::optional<protocol::Candidacy>>> canvassers;

  void send(protocol::Message message);
  void close();
};

// Probes through the manager's own router, and takes all of the given time to collect the replies.
using Prober = std::function<Async<Probe>(Probe, Duration)>;

class Roster {
 public:
  Roster(NodeId self, Control& control, Prober prober);

  const NodeId& self() const { return self_; }

  // Seats a node for as long as the pointer is held, closing any session that it had before.
  std::shared_ptr<Seat> seat(const NodeId& node);
  // Null if the node is not connected.
  std::shared_ptr<Seat> find(const NodeId& node) const;
  void close_all();

  void heard_from(const NodeId& node) { liveness_.hear(node); }
  // Brings the node's state into line with what is known of it now.
  void review(const NodeId& node);
  void mark_left(const NodeId& node);

  // To be called after each commit.
  void publish(const Diff& diff);

  // Spaces out the messages to nodes, once there are many. Each then carries more, and clients are served between them.
  Async<> until_turn_to_send();

  Revision settled() const { return settled_; }
  // To be called when a seat's confirmed revision may have risen, or a seat has gone.
  void review_settled() { progress_.nudge(); }

 private:
  void for_each_seat(const std::function<void(const NodeId&, Seat&)>& visit);
  Async<> track_settled();
  Async<> watch_nodes();
  void set_standing(const Node& node, Standing standing);

  NodeId self_;
  Control& control_;
  std::map<NodeId, std::weak_ptr<Seat>> seats_;
  Prober prober_;
  Liveness liveness_;
  Revision published_;
  Revision settled_ = 0;
  Instant next_turn_;
  io::Nudge progress_;
  io::Jobs loops_;
};

}  // namespace shoal::manager

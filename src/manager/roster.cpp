#include "manager/roster.hpp"

#include "base/log.hpp"
#include "plan/derive_view.hpp"
#include "plan/reports.hpp"

namespace shoal::manager {
namespace {

constexpr Duration check_interval = 1s;
constexpr std::size_t most_unsent_messages = 4096;

}  // namespace

void Seat::send(protocol::Message message) {
  if (outbox.size() >= most_unsent_messages) return close();
  outbox.push_back(std::move(message));
  has_news.nudge();
}

void Seat::close() {
  is_closed = true;
  has_news.nudge();
}

Roster::Roster(Control& control) : control_(control), published_(control.durable().revision()) {
  loops_.spawn(track_settled());
  loops_.spawn(watch_heartbeats());
}

std::shared_ptr<Seat> Roster::seat(const NodeId& node) {
  if (const auto earlier = find(node)) earlier->close();
  auto seat = std::make_shared<Seat>(node);
  seats_[node] = seat;
  heard_from(node);
  return seat;
}

std::shared_ptr<Seat> Roster::find(const NodeId& node) const {
  const auto found = seats_.find(node);
  return found != seats_.end() ? found->second.lock() : nullptr;
}

void Roster::for_each_seat(const std::function<void(const NodeId&, Seat&)>& visit) {
  std::erase_if(seats_, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [node, seat] : seats_) visit(node, *seat.lock());
}

void Roster::close_all() {
  for_each_seat([](const NodeId& /*node*/, Seat& seat) { seat.close(); });
}

void Roster::mark_down(const NodeId& node, std::string reason) {
  if (const auto seat = find(node)) seat->close();
  const Node* known = control_.draft().find(node);
  if (known == nullptr || known->status.state == NodeState::down) return;
  log::warning("node {} ({}) is down: {}", known->description.hostname, node, reason);
  Node edited = *known;
  edited.status.state = NodeState::down;
  edited.status.message = std::move(reason);
  control_.stage(plan::record_node(control_.draft(), std::move(edited), live_context()));
}

void Roster::publish(const Diff& diff) {
  const Revision previous = std::exchange(published_, control_.durable().revision());
  if (previous == published_) return;
  for (const auto& change : diff.of<Node>()) {
    if (change.after) continue;
    last_heard_.erase(change.before->id);
    if (const auto seat = find(change.before->id)) seat->close();
  }
  for (const auto& change : diff.of<Cluster>()) {
    // Nodes that keep to the old period are not late by a new, shorter one.
    const Duration old_period = change.before->spec.dispatcher.heartbeat_period;
    if (change.after->spec.dispatcher.heartbeat_period >= old_period) continue;
    for (auto& [node, heard] : last_heard_) heard += old_period + check_interval;
  }
  const plan::Audience audience = plan::audience_of(diff);
  for_each_seat([&](const NodeId& node, Seat& seat) {
    if (!audience.everyone && !audience.nodes.contains(node)) return;
    seat.feed.invalidate(previous);
    seat.has_news.nudge();
  });
  review_settled();
}

Async<> Roster::track_settled() {
  while (true) {
    co_await progress_.wait();
    Revision lowest = published_;
    for_each_seat(
        [&](const NodeId& /*node*/, Seat& seat) { lowest = std::min(lowest, seat.feed.confirmed(published_)); });
    settled_ = std::max(settled_, lowest);
    for_each_seat([this](const NodeId& /*node*/, Seat& seat) {
      if (seat.feed.wants(settled_)) seat.has_news.nudge();
    });
  }
}

Async<> Roster::watch_heartbeats() {
  while (true) {
    const Instant due = io::now() + check_interval;
    co_await io::sleep_until(due);
    const Instant now = io::now();
    const Duration period = control_.durable().cluster().spec.dispatcher.heartbeat_period;
    // If it was this process that stood still, the nodes' silence says nothing about them.
    if (now - due > period) last_heard_.clear();

    std::vector<NodeId> silent;
    for (const auto& [id, node] : control_.draft().all<Node>()) {
      // A node that has not been heard since we started gets twice as long, to notice and dial again.
      const Instant heard = last_heard_.try_emplace(id, now + protocol::missed_heartbeats * period).first->second;
      if (now - heard > protocol::missed_heartbeats * period) silent.push_back(id);
    }
    for (const NodeId& id : silent) {
      mark_down(id, "heartbeat failure; check that `shoal daemon` runs there and can reach the manager");
    }
  }
}

}  // namespace shoal::manager

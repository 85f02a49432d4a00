#include "manager/roster.hpp"

#include "base/log.hpp"
#include "plan/homes.hpp"
#include "plan/reports.hpp"
#include "plan/volume_findings.hpp"

namespace shoal::manager {
namespace {

constexpr std::size_t most_unsent_messages = 4096;
constexpr Duration turn_interval = 1ms;
constexpr int turns_at_once = 50;
constexpr Duration settling_pause_per_seat = 50us;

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

Roster::Roster(NodeId self, Control& control, Prober prober)
    : self_(self),
      control_(control),
      prober_(std::move(prober)),
      liveness_(std::move(self)),
      published_(control.durable().revision()) {
  loops_.spawn(track_settled());
  loops_.spawn(watch_nodes());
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

void Roster::review(const NodeId& node) {
  const Node* known = control_.draft().find(node);
  if (known == nullptr) return;
  Evidence evidence{.verdict = liveness_.verdict(node)};
  if (const auto seat = find(node); seat && !seat->is_closed && seat->report) {
    evidence.report = &*seat->report;
    evidence.has_current_view = seat->feed.has_applied_any();
    evidence.is_stopping_tasks = !control_.draft().load_on(node).stopping.empty();
    evidence.time_in_session = io::now() - seat->taken_at;
  }
  if (evidence.verdict == Verdict::abandoned)
    evidence.runs_replica_with_local_data = plan::runs_replica_with_local_data(control_.draft(), *known);
  set_standing(*known, assess(Standing::of(*known), evidence));
}

void Roster::mark_left(const NodeId& node) {
  if (const Node* known = control_.draft().find(node))
    set_standing(*known, {NodeState::down, "it left the cluster", true});
}

void Roster::set_standing(const Node& node, Standing standing) {
  if (standing == Standing::of(node)) return;
  if (standing.state != node.status.state) {
    if (standing.state == NodeState::ready) {
      log::info("node {} ({}) is ready", node.description.hostname, node.id);
    } else {
      log::warning("node {} ({}) is {}: {}", node.description.hostname, node.id, standing.state, standing.message);
    }
  }
  if (const auto seat = find(node.id); seat && standing.fenced && !node.fenced) seat->close();
  Node edited = node;
  edited.status.state = standing.state;
  edited.status.message = std::move(standing.message);
  edited.fenced = standing.fenced;
  control_.stage(plan::record_node(control_.draft(), std::move(edited), live_context()));
}

void Roster::publish(const Diff& diff) {
  const Revision previous = std::exchange(published_, control_.durable().revision());
  if (previous == published_) return;
  for (const auto& change : diff.of<Node>()) {
    if (change.after) continue;
    if (const auto seat = find(change.before->id)) seat->close();
  }
  for (const std::string& move : plan::describe_moves(diff)) log::warning("{}", move);
  const plan::News news = plan::news_of(control_.durable(), diff);
  for_each_seat([&](const NodeId& node, Seat& seat) {
    if (!news.concerns(node)) return;
    seat.feed.note(news, previous);
    seat.has_news.nudge();
  });
  review_settled();
}

Async<> Roster::until_turn_to_send() {
  next_turn_ = std::max(next_turn_, io::now() - (turns_at_once * turn_interval)) + turn_interval;
  if (next_turn_ > io::now()) co_await io::sleep_until(next_turn_);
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
    co_await io::sleep_for(settling_pause_per_seat * std::ssize(seats_));
  }
}

Async<> Roster::watch_nodes() {
  while (true) {
    auto probing = prober_(liveness_.to_probe(), Liveness::tick);
    const Probe replies = co_await probing;
    const Table<Node>& nodes = control_.draft().all<Node>();
    liveness_.advance(nodes, control_.durable().cluster().spec.dispatcher.heartbeat_period, replies);
    // A review may replace an entry of the table, but adds and removes none.
    for (const auto& [id, node] : nodes) review(id);
  }
}

}  // namespace shoal::manager

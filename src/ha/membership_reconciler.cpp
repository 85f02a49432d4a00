#include "ha/membership_reconciler.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "model/state/lookup.hpp"
#include "plan/commands/execute.hpp"
#include "plan/commands/rpc_error.hpp"
#include "plan/decision.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/nodes/node_reports.hpp"

namespace shoal::ha {
namespace {

constexpr Duration idle_interval = 1s;
constexpr Duration busy_interval = 100ms;
constexpr Duration inquiry_limit = 4s;
// A roll that took longer was called across a pause, and says nothing about the present.
constexpr Duration roll_limit = 10s;
constexpr Duration invitation_limit = 30s;
constexpr Duration candidate_limit = 20s;  // To answer at all.
constexpr Duration enrolment_limit = 2min;
constexpr Duration rest = 5s;
constexpr Duration shortest_term = 1s;
constexpr Duration change_limit = 3min;
constexpr Duration informing_limit = 5s;

MemberHealth shape_of(const protocol::Health& health) {
  if (!health.has_store) return MemberHealth::empty;
  return health.is_in_step ? MemberHealth::in_step : MemberHealth::behind;
}

bool is_settled(const MemberStatus& member_status) {
  return member_status.is_wanted && member_status.place == RaftRole::voter;
}

Async<> side_by_side(std::vector<Async<>> works) {
  if (works.empty()) co_return;
  Async<> last = std::move(works.back());
  works.pop_back();
  Async<> all = io::both(side_by_side(std::move(works)), std::move(last));
  co_await all;
}

}  // namespace

MembershipReconciler::MembershipReconciler(NodeId self, manager::Manager& manager, PeerTransport& peers,
                                           store::Etcd etcd, Keyring keyring)
    : self_(std::move(self)),
      manager_(manager),
      peers_(peers),
      etcd_(std::move(etcd)),
      keyring_(std::move(keyring)),
      running_(run()) {}

Async<> MembershipReconciler::run() {
  while (!successor_) {
    auto turn = co_await turn_.acquire();
    const auto stepped = co_await step();
    turn.reset();
    if (!stepped) log::warning("{}", stepped.error().message);
    const Duration pause = is_busy_ && stepped ? busy_interval : idle_interval;
    co_await io::sleep_for(pause);
  }
}

Async<Result<std::optional<CommandResult>>> MembershipReconciler::change_role(UpdateNode command) {
  // The last leader's demotion goes first. Two that each demote themselves would otherwise only trade the lead.
  const auto named = look_up_node(state(), command.reference);
  if (named && (*named)->id == self_) co_await io::sleep_until(appointed_at_ + shortest_term);
  const auto turn = co_await turn_.acquire();
  if (successor_) co_return std::nullopt;
  const auto trial = plan::execute(state(), command, manager::live_context());
  if (!trial) co_return propagate(trial);
  const NodeId node{trial->receipt.id};
  bool is_there = true;
  if (command.spec.role == NodeRole::worker) {
    const auto roll = co_await poll_members();
    if (!roll) co_return propagate(roll);
    if (!can_spare(*roll, node) || (node == self_ && successor_to(*roll, self_) == nullptr)) {
      co_return plan::refuse_for_now(
          "can't remove member from the raft: this would result in a loss of quorum; first bring back or demote the "
          "managers that `docker node ls` shows as Unreachable");
    }
    if (node == self_) {
      successor_ = successor_to(*roll, self_)->member;
      co_return std::nullopt;
    }
    is_there = std::ranges::any_of(
        *roll, [&](const MemberStatus& one) { return one.node == node && one.shape != MemberHealth::silent; });
  }
  const Command update = command;
  auto receipt = co_await manager_.submit(update);
  if (!receipt) co_return propagate(receipt);
  const auto changed = co_await await_role_change(node, command.spec.role);
  if (!changed) co_return propagate(changed);
  receipt->revision = manager_.snapshot().revision();
  // The client's next command may well be run on that node.
  if (is_there) co_await io::race(manager_.until_informed(node), io::sleep_for(informing_limit));
  co_return std::move(*receipt);
}

Async<Result<>> MembershipReconciler::await_role_change(NodeId node, NodeRole role) {
  const Instant deadline = io::now() + change_limit;
  withdrawn_.erase(node);
  while (io::now() < deadline) {
    const auto stepped = co_await step();
    if (!stepped) log::warning("{}", stepped.error().message);
    const Node* known = manager_.snapshot().find(node);
    if (known != nullptr && known->manager_address) {
      if (role == NodeRole::manager && is_manager(*known) && known->is_reachable) co_return {};
    } else if (role == NodeRole::worker) {
      co_return {};
    } else {
      co_return plan::refuse_for_now("node {} stays a worker: {}", node, withdrawn_[node]);
    }
    const Duration pause = stepped ? busy_interval : idle_interval;
    co_await io::sleep_for(pause);
  }
  co_return fail(ErrorKind::unavailable,
                 "the new role of node {} is stored, but has not taken effect; see `shoal doctor`", node);
}

Async<Result<MemberList>> MembershipReconciler::poll_members() {
  const Instant began = io::now();
  const auto members = co_await etcd_.members();
  if (!members) co_return propagate(members);
  std::map<NodeId, MemberStatus> member_statuses;
  for (const auto& [id, node] : manager_.snapshot().all<Node>()) {
    if (node->manager_address) member_statuses[id].is_wanted = is_manager(*node);
  }
  for (const store::Etcd::ClusterMember& member : *members) {
    MemberStatus& member_status = member_statuses[{member.name}];
    member_status.place = member.is_learner ? RaftRole::learner : RaftRole::voter;
    member_status.member = member.id;
  }
  MemberList roll;
  for (auto& [id, member_status] : member_statuses) {
    member_status.node = id;
    member_status.is_resting = resting_until_.contains(id) && io::now() < resting_until_.at(id);
    roll.push_back(std::move(member_status));
  }
  std::vector<Async<>> inquiries;
  for (MemberStatus& member_status : roll) inquiries.push_back(inquire(member_status));
  Async<> answered = side_by_side(std::move(inquiries));
  co_await answered;
  if (io::now() > began + roll_limit)
    co_return fail(ErrorKind::unavailable, "this manager has been stalled; try again");
  co_return roll;
}

Async<> MembershipReconciler::inquire(MemberStatus& member_status) {
  if (member_status.node == self_) member_status.shape = MemberHealth::in_step;
  if (member_status.node == self_ || (!member_status.is_wanted && member_status.place == RaftRole::none)) co_return;
  const protocol::Message inquiry = protocol::HealthCheck{};
  const auto answer = co_await peers_.ask(member_status.node, inquiry, inquiry_limit);
  const auto* health = answer ? std::get_if<protocol::Health>(&*answer) : nullptr;
  member_status.shape = health != nullptr ? shape_of(*health) : MemberHealth::silent;
  if (health != nullptr) member_status.trouble = health->trouble;
  if (!answer) {
    member_status.trouble = fmt::format("the leader cannot reach it ({}); open its port {}/tcp to the other managers",
                                        answer.error().message, peer_port);
  }
}

Async<> MembershipReconciler::keep_inquiring(MemberStatus& member_status) {
  while (true) {
    co_await io::sleep_for(idle_interval);
    co_await inquire(member_status);
  }
}

void MembershipReconciler::stage(Node node) {
  manager_.commit_loop().stage(plan::record_node(state(), std::move(node), manager::live_context()));
}

void MembershipReconciler::record(const MemberList& roll) {
  std::map<NodeId, Instant> awaited;
  for (const MemberStatus& member_status : roll) {
    const Node* known = state().find(member_status.node);
    if (known == nullptr || !known->manager_address) continue;
    Node node = *known;
    node.is_enrolled |= member_status.place == RaftRole::voter;
    node.is_reachable = member_status.place == RaftRole::voter && member_status.shape == MemberHealth::in_step;
    const bool is_awaited = !node.is_enrolled && member_status.shape != MemberHealth::empty;
    stage(std::move(node));
    if (!is_awaited) continue;
    const Instant since = awaited[member_status.node] =
        awaited_since_.try_emplace(member_status.node, io::now()).first->second;
    if (io::now() > since + candidate_limit) withdraw(member_status.node, member_status.trouble);
  }
  awaited_since_ = std::move(awaited);
  is_busy_ = !std::ranges::all_of(roll, is_settled);
}

// One that has been a manager before keeps its role, since its users may be mending it.
void MembershipReconciler::withdraw(const NodeId& candidate, const std::string& cause) {
  const Node* known = state().find(candidate);
  if (known == nullptr || known->is_enrolled || !is_manager(*known)) return;
  log::warning("node {} ({}) stays a worker: {}", known->description.hostname, candidate, cause);
  withdrawn_[candidate] = cause;
  Node node = *known;
  node.spec.role = NodeRole::worker;
  Batch batch;
  plan::put_edited(batch, std::move(node), state(), manager::live_context());
  manager_.commit_loop().stage(batch);
}

Async<Result<>> MembershipReconciler::step() {
  const auto roll = co_await poll_members();
  if (!roll) co_return propagate(roll);
  record(*roll);
  Result<> taken;
  if (const auto next = next_step(*roll, self_)) {
    is_busy_ = true;
    taken = co_await take(*next, *roll);
  }
  auto storing = manager_.commit_loop().write({});
  const auto stored = co_await storing;
  co_return taken ? stored : taken;
}

Async<Result<>> MembershipReconciler::take(Step step, MemberList roll) {
  const NodeId& node = step.subject.node;
  Result<> outcome;
  switch (step.kind) {
    case Step::Kind::remove:
      log::info("removing node {} from etcd", node);
      outcome = co_await etcd_.remove(step.subject.member);
      break;
    case Step::Kind::hand_over: successor_ = step.subject.member; break;
    case Step::Kind::release:
      if (const Node* known = state().find(node); known != nullptr && !is_manager(*known))
        stage(plan::as_worker(*known));
      break;
    case Step::Kind::enrol:
      log::info("adding node {} to etcd", node);
      outcome = co_await enrol(step.subject, std::move(roll));
      if (outcome) break;
      resting_until_[node] = io::now() + rest;
      withdraw(node, outcome.error().message);
      break;
  }
  co_return outcome;
}

Async<Result<>> MembershipReconciler::enrol(MemberStatus candidate, MemberList roll) {
  const auto learner = co_await etcd_.add_learner(to_string(candidate.node));
  if (!learner) co_return propagate(learner);
  protocol::JoinEtcd invite{.store_key = keyring_.in_use(), .unlock_key = state().cluster().unlock_key};
  for (const MemberStatus& other : roll) {
    if (other.place != RaftRole::none) invite.other_members.push_back(to_string(other.node));
  }
  const protocol::Message invitation = std::move(invite);
  const auto answer = co_await peers_.ask(candidate.node, invitation, invitation_limit);
  if (!answer) co_return propagate(answer);
  if (const auto* done = std::get_if<protocol::Done>(&*answer); done != nullptr && done->fault)
    co_return done->fault->failure();

  candidate.shape = MemberHealth::behind;
  const Instant deadline = io::now() + enrolment_limit;
  const io::Job watching{keep_inquiring(candidate)};
  while (io::now() < deadline) {
    const auto promoted = co_await etcd_.promote(*learner);
    if (promoted) co_return {};
    if (candidate.shape < MemberHealth::behind) co_return fail(ErrorKind::unavailable, "{}", candidate.trouble);
    co_await io::sleep_for(busy_interval);
  }
  co_return fail(ErrorKind::timed_out, "it did not catch up within {}; check its disk and its link",
                 format_duration(enrolment_limit));
}

}  // namespace shoal::ha

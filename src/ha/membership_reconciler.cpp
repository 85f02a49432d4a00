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
constexpr Duration health_check_timeout = 4s;
// A poll that took longer than this spanned a pause of the process, so its results are stale.
constexpr Duration max_poll_duration = 10s;
constexpr Duration join_etcd_timeout = 30s;
constexpr Duration candidate_reply_timeout = 20s;  // For a new manager to answer at all.
constexpr Duration learner_catch_up_timeout = 2min;
constexpr Duration add_member_backoff = 5s;
constexpr Duration min_leadership_time = 1s;
constexpr Duration role_change_timeout = 3min;
constexpr Duration view_applied_timeout = 5s;

MemberHealth health_of(const protocol::Health& health) {
  if (!health.has_store) return MemberHealth::empty;
  return health.is_in_step ? MemberHealth::in_step : MemberHealth::behind;
}

bool is_settled(const MemberStatus& member_status) {
  return member_status.is_wanted && member_status.raft_role == RaftRole::voter;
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
    auto lock = co_await change_lock_.acquire();
    const auto stepped = co_await step();
    lock.reset();
    if (!stepped) log::warning("{}", stepped.error().message);
    const Duration pause = is_busy_ && stepped ? busy_interval : idle_interval;
    co_await io::sleep_for(pause);
  }
}

Async<Result<std::optional<CommandResult>>> MembershipReconciler::change_role(UpdateNode command, Actor actor) {
  // Let the previous leader's demotion arrive first. Otherwise two managers that each demote themselves would only pass
  // the lead back and forth.
  const auto named = look_up_node(state(), command.reference);
  if (named && (*named)->id == self_) co_await io::sleep_until(started_at_ + min_leadership_time);
  const auto lock = co_await change_lock_.acquire();
  if (successor_) co_return std::nullopt;
  const auto trial = plan::execute(state(), command, manager::live_context(state()));
  if (!trial) co_return propagate(trial);
  const NodeId node{trial->receipt.id};
  bool is_reachable = true;
  if (command.spec.role == NodeRole::worker) {
    const auto member_list = co_await poll_members();
    if (!member_list) co_return propagate(member_list);
    if (!can_spare(*member_list, node) || (node == self_ && successor_to(*member_list, self_) == nullptr)) {
      co_return plan::refuse_for_now(
          "can't remove member from the raft: this would result in a loss of quorum; first bring back or demote the "
          "managers that `docker node ls` shows as Unreachable");
    }
    if (node == self_) {
      successor_ = successor_to(*member_list, self_)->member;
      co_return std::nullopt;
    }
    is_reachable = std::ranges::any_of(
        *member_list, [&](const MemberStatus& one) { return one.node == node && one.health != MemberHealth::silent; });
  }
  const Submission update{command, std::move(actor)};
  auto result = co_await manager_.submit(update);
  if (!result) co_return propagate(result);
  const auto changed = co_await await_role_change(node, command.spec.role);
  if (!changed) co_return propagate(changed);
  result->revision = manager_.snapshot().revision();
  // Wait until the node knows its new role, since the client's next command may well be run there.
  if (is_reachable) co_await io::race(manager_.until_view_applied(node), io::sleep_for(view_applied_timeout));
  co_return std::move(*result);
}

// This does not wait for `change_lock_`, which the adding of a member can hold for minutes.
Async<Result<>> MembershipReconciler::resign() {
  const auto member_list = co_await poll_members();
  if (!member_list) co_return propagate(member_list);
  const MemberStatus* successor = successor_to(*member_list, self_);
  if (successor != nullptr && has_quorum_without(*member_list, self_)) successor_ = successor->member;
  co_return {};
}

Async<Result<>> MembershipReconciler::await_role_change(NodeId node, NodeRole role) {
  const Instant deadline = io::now() + role_change_timeout;
  reverted_promotions_.erase(node);
  while (io::now() < deadline) {
    const auto stepped = co_await step();
    if (!stepped) log::warning("{}", stepped.error().message);
    const Node* known = manager_.snapshot().find(node);
    if (known != nullptr && known->manager_address) {
      if (role == NodeRole::manager && is_manager(*known) && known->is_reachable) co_return {};
    } else if (role == NodeRole::worker) {
      co_return {};
    } else {
      co_return plan::refuse_for_now("node {} stays a worker: {}", node, reverted_promotions_[node]);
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
    member_status.raft_role = member.is_learner ? RaftRole::learner : RaftRole::voter;
    member_status.member = member.id;
  }
  MemberList member_list;
  for (auto& [id, member_status] : member_statuses) {
    member_status.node = id;
    member_status.is_backing_off = backoff_until_.contains(id) && io::now() < backoff_until_.at(id);
    member_list.push_back(std::move(member_status));
  }
  std::vector<Async<>> health_checks;
  for (MemberStatus& member_status : member_list) health_checks.push_back(check_health(member_status));
  Async<> answered = io::when_all(std::move(health_checks));
  co_await answered;
  if (io::now() > began + max_poll_duration)
    co_return fail(ErrorKind::unavailable, "this manager has been stalled; try again");
  co_return member_list;
}

Async<> MembershipReconciler::check_health(MemberStatus& member_status) {
  if (member_status.node == self_) member_status.health = MemberHealth::in_step;
  if (member_status.node == self_ || (!member_status.is_wanted && member_status.raft_role == RaftRole::none)) co_return;
  const protocol::Message request = protocol::HealthCheck{};
  const auto answer = co_await peers_.ask(member_status.node, request, health_check_timeout);
  const auto* health = answer ? std::get_if<protocol::Health>(&*answer) : nullptr;
  member_status.health = health != nullptr ? health_of(*health) : MemberHealth::silent;
  if (health != nullptr) member_status.trouble = health->trouble;
  if (!answer) {
    member_status.trouble = fmt::format("the leader cannot reach it ({}); open its port {}/tcp to the other managers",
                                        answer.error().message, peer_port);
  }
}

Async<> MembershipReconciler::keep_checking_health(MemberStatus& member_status) {
  while (true) {
    co_await io::sleep_for(idle_interval);
    co_await check_health(member_status);
  }
}

void MembershipReconciler::stage(Node node) {
  manager_.commit_loop().stage(plan::record_node(state(), std::move(node), manager::live_context(state())));
}

void MembershipReconciler::record(const MemberList& member_list) {
  std::map<NodeId, Instant> awaited;
  for (const MemberStatus& member_status : member_list) {
    const Node* known = state().find(member_status.node);
    if (known == nullptr || !known->manager_address) continue;
    Node node = *known;
    node.is_enrolled |= member_status.raft_role == RaftRole::voter;
    node.is_reachable = member_status.raft_role == RaftRole::voter && member_status.health == MemberHealth::in_step;
    const bool is_awaited = !node.is_enrolled && member_status.health != MemberHealth::empty;
    stage(std::move(node));
    if (!is_awaited) continue;
    const Instant since = awaited[member_status.node] =
        awaited_since_.try_emplace(member_status.node, io::now()).first->second;
    if (io::now() > since + candidate_reply_timeout) revert_promotion(member_status.node, member_status.trouble);
  }
  awaited_since_ = std::move(awaited);
  is_busy_ = !std::ranges::all_of(member_list, is_settled);
}

// A node that has been a voter before keeps its role, since its operators may be repairing it.
void MembershipReconciler::revert_promotion(const NodeId& candidate, const std::string& cause) {
  const Node* known = state().find(candidate);
  if (known == nullptr || known->is_enrolled || !is_manager(*known)) return;
  log::warning("node {} ({}) stays a worker: {}", known->description.hostname, candidate, cause);
  reverted_promotions_[candidate] = cause;
  Node node = *known;
  node.spec.role = NodeRole::worker;
  Batch batch;
  plan::put_edited(batch, std::move(node), state(), manager::live_context(state()));
  manager_.commit_loop().stage(batch);
}

Async<Result<>> MembershipReconciler::step() {
  const auto member_list = co_await poll_members();
  if (!member_list) co_return propagate(member_list);
  record(*member_list);
  Result<> taken;
  if (const auto next = next_step(*member_list, self_)) {
    is_busy_ = true;
    taken = co_await take(*next, *member_list);
  }
  auto write_done = manager_.commit_loop().write({});
  const auto stored = co_await write_done;
  co_return taken ? stored : taken;
}

Async<Result<>> MembershipReconciler::take(Step step, MemberList member_list) {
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
    case Step::Kind::add_member:
      log::info("adding node {} to etcd", node);
      outcome = co_await add_member(step.subject, std::move(member_list));
      if (outcome) break;
      backoff_until_[node] = io::now() + add_member_backoff;
      revert_promotion(node, outcome.error().message);
      break;
  }
  co_return outcome;
}

Async<Result<>> MembershipReconciler::add_member(MemberStatus candidate, MemberList member_list) {
  const auto learner = co_await etcd_.add_learner(to_string(candidate.node));
  if (!learner) co_return propagate(learner);
  protocol::JoinEtcd join{.store_key = keyring_.in_use(), .unlock_key = state().cluster().unlock_key};
  for (const MemberStatus& other : member_list) {
    if (other.raft_role != RaftRole::none) join.other_members.push_back(to_string(other.node));
  }
  const protocol::Message request = std::move(join);
  const auto answer = co_await peers_.ask(candidate.node, request, join_etcd_timeout);
  if (!answer) co_return propagate(answer);
  if (const auto* done = std::get_if<protocol::Done>(&*answer); done != nullptr && done->fault)
    co_return done->fault->failure();

  candidate.health = MemberHealth::behind;
  const Instant deadline = io::now() + learner_catch_up_timeout;
  const io::Job health_checks{keep_checking_health(candidate)};
  while (io::now() < deadline) {
    const auto promoted = co_await etcd_.promote(*learner);
    if (promoted) co_return {};
    if (candidate.health < MemberHealth::behind) co_return fail(ErrorKind::unavailable, "{}", candidate.trouble);
    co_await io::sleep_for(busy_interval);
  }
  co_return fail(ErrorKind::timed_out, "it did not catch up within {}; check its disk and its link",
                 format_duration(learner_catch_up_timeout));
}

}  // namespace shoal::ha

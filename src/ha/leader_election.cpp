#include "ha/leader_election.hpp"

#include <algorithm>

#include "base/log.hpp"

namespace shoal::ha {
namespace {

constexpr Duration drain_timeout = 2s;  // For the commands that are running when the lead is handed over.
constexpr Duration election_check_interval = 1s;
constexpr Duration takeover_timeout = 3s;
constexpr Duration takeover_poll_interval = 20ms;
constexpr Duration replica_lag = 200ms;  // For the other managers to see a commit that this one has seen.

Async<Result<>> until_not_elected(std::function<bool()> is_elected) {
  while (is_elected()) co_await io::sleep_for(takeover_poll_interval);
  co_return {};
}

}  // namespace

Async<Result<>> attempt_while_elected(Async<Result<>> attempt, std::function<bool()> is_elected) {
  return io::race(std::move(attempt), until_not_elected(std::move(is_elected)));
}

void LeaderElection::begin_leadership(store::Store store) {
  const auto on_change = [this](const Diff& diff) {
    if (!state_.config.is_replicated) state_.dependencies.on_change(diff);
  };
  state_.leadership.emplace(
      state_.self(), std::move(store),
      manager::Manager::Hooks{state_.dependencies.prober, on_change, replicate_, state_.dependencies.on_commit},
      state_.keyring, std::bind_front(&StoreKeyRotation::make_store_key, &key_rotation_));
}

std::unique_ptr<store::Backend> LeaderElection::open_fenced_backend(store::EtcdRevision claim) {
  has_lost_claim_ = false;
  return store::open_etcd(state_.etcd, claim, [this] {
    has_lost_claim_ = true;
    state_.election_changed.wake();
  });
}

Async<> LeaderElection::follow_elections() {
  while (true) {
    co_await state_.election_changed.wait_until(io::now() + election_check_interval);
    if (state_.leadership && is_deposed()) {
      log::warning("this manager no longer leads");
      state_.leadership.reset();
    }
    if (const auto successor = state_.leadership ? state_.leadership->successor() : std::nullopt) {
      co_await hand_over(*successor);
    } else if (!state_.leadership && is_elected()) {
      auto attempt = attempt_while_elected(take_lead(), std::bind_front(&LeaderElection::is_elected, this));
      const auto taken = co_await attempt;
      if (taken) continue;
      log::warning("this manager cannot lead: {}", taken.error().message);
      co_await transfer_to_next_member();
    }
  }
}

Async<Result<>> LeaderElection::hand_over(store::MemberId successor) {
  log::info("handing the lead over");
  co_await io::race(state_.leadership->until_idle(), io::sleep_for(drain_timeout));
  state_.leadership.reset();
  auto transferred = co_await state_.etcd.transfer_leadership(successor);
  co_return transferred;
}

Async<Result<>> LeaderElection::step_down() {
  if (!state_.leadership || !state_.config.is_replicated) co_return {};
  loop_ = {};
  const auto resigned = co_await state_.leadership->resign();
  const auto successor = state_.leadership ? state_.leadership->successor() : std::nullopt;
  if (!successor) co_return resigned;
  const auto handed = co_await hand_over(*successor);
  if (!handed) co_return handed;
  co_await io::race(until_another_leads(), io::sleep_for(takeover_timeout));
  co_return {};
}

// Until then the other managers still send their commands here, and are told to send them again. If the daemon stopped
// sooner, they could not know whether those had run.
Async<> LeaderElection::until_another_leads() const {
  const auto is_recorded_leader = [this] {
    const Snapshot* snapshot = state_.snapshot().value_or(nullptr);
    const Node* leader = snapshot != nullptr ? recorded_leader(snapshot->all<Node>()) : nullptr;
    return leader != nullptr && leader->id == state_.self();
  };
  while (is_recorded_leader()) co_await io::sleep_for(takeover_poll_interval);
  co_await io::sleep_for(replica_lag);
}

// If the replica is ahead of this leader's own draft, another leader has committed.
bool LeaderElection::is_deposed() const {
  return has_lost_claim_ || !is_elected() ||
         state_.supervisor->snapshot()->revision() > state_.leadership->draft_revision();
}

Async<Result<>> LeaderElection::take_lead() {
  if (auto able = state_.check_quorum(); !able) co_return able;
  // The supervisor's status may date from before a handover, and a claim would then depose the successor. So ask etcd.
  const auto status = co_await state_.etcd.status();
  if (!status || status->leader != status->self) co_return {};
  const auto claim = co_await state_.etcd.claim(to_string(state_.self()));
  if (!claim) co_return propagate(claim);
  const auto caught_up = co_await state_.read_through_quorum();
  if (!caught_up) co_return caught_up;
  log::info("this manager leads");
  begin_leadership({open_fenced_backend(*claim), state_.keyring.cipher(), *state_.supervisor->snapshot()});
  state_.leadership->start_reconciler(*state_.peers, state_.etcd);
  co_return {};
}

// For a manager that is elected but cannot lead. Trying the members in a ring reaches one that can, if there is any.
Async<> LeaderElection::transfer_to_next_member() {
  auto members = co_await state_.etcd.members();
  if (!members) co_return;
  std::ranges::sort(*members, {}, [this](const store::Etcd::ClusterMember& member) {
    return std::pair{member.name <= to_string(state_.self()), member.name};
  });
  for (const store::Etcd::ClusterMember& member : *members) {
    if (member.is_learner || member.name == to_string(state_.self())) continue;
    const auto handed = co_await state_.etcd.transfer_leadership(member.id);
    if (handed) break;
  }
  co_await io::sleep_for(election_check_interval);
}

}  // namespace shoal::ha

// Two machines with one identity are told from one machine that has come back by a test, and not by their addresses or
// hardware. When a Hello arrives for a node that has a session, the leader sends a heartbeat in that session. An agent
// closes its session before it opens another, so an echo proves that there are two machines. A daemon that was
// restarted, a machine that was rebooted and a node whose address has changed leave a session that is closed or silent.
#include "manager/dispatcher/hello_check.hpp"

#include "base/log.hpp"
#include "manager/admission.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/nodes/store_history.hpp"

namespace shoal::manager {
namespace {

constexpr Duration echo_poll_interval = 20ms;
// An agent whose address has changed dials again after this much silence.
constexpr Duration own_session_silence = 2 * protocol::max_heartbeat_interval;

}  // namespace

HelloCheck::HelloCheck(CommitLoop& commit_loop, Dispatcher& dispatcher, const protocol::Caller& caller)
    : commit_loop_(commit_loop),
      dispatcher_(dispatcher),
      principal_(*caller.principal),
      address_(caller.channel.stream().remote_address().host),
      is_own_agent_(principal_.node == dispatcher.self() && address_ == caller.channel.stream().local_address().host) {}

Async<std::optional<protocol::Refused>> HelloCheck::run(protocol::Hello hello) {
  // The history comes first: a node that joined after an older copy was made must not be told that it was removed.
  if (auto refusal = check_history(hello)) co_return refusal;
  if (auto refusal = check_membership()) co_return refusal;
  if (is_own_agent_) co_return std::nullopt;
  dispatcher_.heard_from(principal_.node);
  const bool is_duplicate = co_await is_connected_elsewhere(hello.instance);
  if (is_duplicate) co_return refuse_as_duplicate();
  co_return check_membership();
}

std::optional<protocol::Refused> HelloCheck::check_history(const protocol::Hello& hello) {
  const Snapshot& state = commit_loop_.draft();
  const bool is_ahead = plan::has_lost_writes_of(state, hello.seen) || hello.refused_epoch == state.cluster().epoch;
  if (!is_ahead && !state.cluster().is_rolled_back) return std::nullopt;
  const bool is_member = !authorize(commit_loop_.durable(), principal_);
  // A worker is believed only about itself, but the leader's own agent speaks for the cluster.
  if (is_own_agent_ && !state.cluster().is_rolled_back) {
    commit_loop_.stage(plan::mark_rolled_back(state));
    dispatcher_.close_all();
  }
  // A leader that was resumed from a snapshot of its memory is still in the node's term, and would grow into it.
  if (is_member && is_ahead && hello.seen.term == plan::view_version_of(state).term)
    commit_loop_.stage(plan::begin_term(state, live_context(state)));
  // The node is alive and runs its tasks, so they must not be replaced.
  if (is_member) dispatcher_.heard_from(principal_.node);
  return note(is_member ? RefusalCause::rolled_back : RefusalCause::lost_in_copy,
              {.reason = std::string{protocol::rolled_back_reason}, .is_rolled_back = true});
}

std::optional<protocol::Refused> HelloCheck::check_membership() const {
  auto refusal = authorize(commit_loop_.durable(), principal_);
  if (refusal) log::warning("refusing {}: {}", address_, refusal->reason);
  return refusal;
}

Async<bool> HelloCheck::is_connected_elsewhere(std::string instance) {
  std::weak_ptr<AgentConnection> asked;
  std::uint64_t awaited_echo = 0;
  Instant asked_at;
  while (true) {
    auto earlier = dispatcher_.find(principal_.node);
    if (!earlier || earlier->is_closed) break;
    if (earlier != asked.lock()) {
      asked = earlier;
      asked_at = io::now();
      awaited_echo = earlier->heartbeats_sent + 1;
      earlier->heartbeat_due.wake();
    }
    if (earlier->heartbeats_echoed >= awaited_echo) co_return true;
    // Another run of the daemon waits until the earlier one is as overdue as a node that is taken for silent.
    const Duration period = commit_loop_.durable().cluster().spec.dispatcher.heartbeat_period;
    const Instant deadline = !instance.empty() && instance == earlier->instance
                                 ? earlier->heard_at + own_session_silence
                                 : std::max(earlier->heard_at + period, asked_at) + protocol::max_heartbeat_interval;
    if (io::now() >= deadline) break;
    earlier.reset();  // Holding it would keep the node registered as connected.
    co_await io::sleep_for(echo_poll_interval);
  }
  co_return false;
}

protocol::Refused HelloCheck::refuse_as_duplicate() {
  const Node* node = commit_loop_.durable().find(principal_.node);
  std::string reason = fmt::format(
      "node {} is already connected from {}, so this one is taken for a clone of it, and runs no tasks; to give it its "
      "own identity, change its host name, run `docker swarm leave` here, and join again. If this is the original, {}",
      principal_.node, describe_connected_machine(node, address_), advice_for_refused_original(node));
  return note(RefusalCause::duplicate, {.reason = std::move(reason), .removed = true, .is_duplicate = true});
}

protocol::Refused HelloCheck::note(RefusalCause cause, protocol::Refused refusal) {
  if (dispatcher_.refusals().note(principal_.node, cause, address_, io::now()))
    log::warning("refusing {}: {}", address_, refusal.reason);
  refusal.view_version = plan::view_version_of(commit_loop_.durable());
  return refusal;
}

}  // namespace shoal::manager

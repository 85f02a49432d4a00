#include "ha/leader_client.hpp"

#include "model/validate/required_features.hpp"
#include "protocol/commands.hpp"

namespace shoal::ha {
namespace {

constexpr Duration poll_interval = 50ms;
// How long to keep trying when etcd has a leader, but this manager cannot reach it.
constexpr Duration leader_unreachable_timeout = 15s;
// This is long because a promotion is answered only when the new manager has copied the whole store.
constexpr Duration leader_reply_timeout = 5min;
// A leader that hands over still answers its last calls while its successor starts.
constexpr Duration handover_grace = 1s;
// A manager that etcd has just elected needs a moment to record that it leads.
constexpr Duration takeover_grace = 1s;

}  // namespace

Result<> check_leader_supports(const Node& leader, const Command& command) {
  for (const Feature feature : leader_features(command)) {
    if (has_feature(leader.release, feature)) continue;
    return fail(ErrorKind::unsupported,
                "the leader, {}, runs an earlier release, which cannot do that (it lacks the feature {}); upgrade "
                "Shoal there",
                leader.description.hostname, feature);
  }
  return {};
}

const Node* LeaderClient::find_leader() const {
  const Snapshot* snapshot = state_.snapshot().value_or(nullptr);
  return snapshot != nullptr ? recorded_leader(snapshot->all<Node>()) : nullptr;
}

NodeId LeaderClient::leader() const {
  const Node* node = find_leader();
  return node != nullptr ? node->id : NodeId{};
}

// The replica of a demoted manager stops at the revision at which etcd removes its member.
bool LeaderClient::is_being_demoted() const {
  const Snapshot* state = state_.snapshot().value_or(nullptr);
  const Node* self = state != nullptr ? state->find(state_.self()) : nullptr;
  return self == nullptr || !is_manager(*self);
}

Async<Result<CommandResult>> LeaderClient::submit(Submission submission) {
  const Instant deadline = io::now() + leader_unreachable_timeout;
  while (io::now() < deadline) {
    if (const auto quorum = state_.check_quorum(); !quorum) co_return propagate(quorum);
    auto submitting = state_.leadership ? state_.leadership->submit(submission) : submit_to_leader(submission);
    auto result = co_await submitting;
    if (!result) co_return propagate(result);
    if (*result) {
      if (state_.supervisor && state_.config.is_replicated && !is_being_demoted())
        co_await state_.supervisor->until_revision((*result)->revision);
      co_return std::move(**result);
    }
    co_await io::sleep_for(poll_interval);
  }
  co_return fail(ErrorKind::unavailable,
                 "this manager cannot reach the leader; check that the leader's port {}/tcp is open to it", peer_port);
}

Result<> LeaderClient::check_features(const Command& command) const {
  const Node* node = find_leader();
  if (node == nullptr || node->id == state_.self()) return {};
  return check_leader_supports(*node, command);
}

// The replica may still name a leader that has just been stopped for its upgrade, so wait out any election first.
Async<Result<>> LeaderClient::recheck_features(Command command) {
  const auto caught_up = co_await state_.read_through_quorum();
  if (!caught_up) co_return caught_up;
  co_await io::sleep_for(takeover_grace);
  co_return check_features(command);
}

// Returns nothing if the command has not been run, and may be sent again.
Async<Result<std::optional<CommandResult>>> LeaderClient::submit_to_leader(Submission submission) {
  if (!check_features(submission.command)) {
    const auto supported = co_await recheck_features(std::move(submission.command));
    if (!supported) co_return propagate(supported);
    co_return std::nullopt;
  }
  const protocol::Message request = protocol::pack(submission);
  const auto reply = co_await ask_leader(request);
  if (!reply) co_return outcome_unknown();
  if (!*reply) co_return std::nullopt;
  const auto* done = std::get_if<protocol::Done>(&(*reply)->message);
  auto result = done != nullptr ? protocol::unpack(*done) : protocol::unknown_reply();
  if (!result) co_return propagate(result);
  co_return std::move(*result);
}

Async<Result<io::StreamPtr>> LeaderClient::open_stream(protocol::Message request) {
  auto reply = co_await call(std::move(request));
  if (!reply) co_return propagate(reply);
  co_return protocol::stream_of(std::move(*reply));
}

Async<Result<Diagnosis>> LeaderClient::diagnose() {
  const auto caught_up = co_await state_.read_through_quorum();
  if (!caught_up) {
    Error cause = co_await explain_lack_of_leader(caught_up.error());
    co_return Failure{std::move(cause)};
  }
  const protocol::Message request = protocol::Examine{};
  auto reply = co_await call(request);
  if (!reply) co_return propagate(reply);
  auto* diagnosed = std::get_if<protocol::Diagnosed>(&reply->message);
  if (diagnosed == nullptr) co_return protocol::unknown_reply();
  co_return std::move(diagnosed->diagnosis);
}

// Has the leader's Manager answer the request, in this process or over the network. It does not retry.
Async<Result<protocol::Reply>> LeaderClient::call(protocol::Message request) {
  if (state_.leadership) {
    protocol::Reply local = co_await state_.leadership->manager().answer(std::move(request));
    co_return local;
  }
  auto reply = co_await ask_leader(std::move(request));
  if (!reply || !*reply) co_return no_leader();
  co_return std::move(**reply);
}

// Returns nothing if the request is known not to have been acted on.
Async<Result<std::optional<protocol::Reply>>> LeaderClient::ask_leader(protocol::Message request) {
  const NodeId asked = leader();
  if (asked.empty() || asked == state_.self()) co_return std::nullopt;
  auto dial = io::race(state_.peers->dial(asked), until_replaced<protocol::Channel>(asked, 0s));
  auto channel = co_await dial;
  if (!channel) co_return std::nullopt;
  auto exchange = io::race(channel->ask(std::move(request), leader_reply_timeout),
                           until_replaced<protocol::Message>(asked, handover_grace));
  auto answer = co_await exchange;
  if (!answer) co_return propagate(answer);
  if (std::holds_alternative<protocol::NotLeader>(*answer)) co_return std::nullopt;
  co_return protocol::Reply{std::move(*answer), std::move(*channel).into_stream()};
}

// Fails `grace` after the leader has changed or the quorum is lost. A manager that is being demoted loses the quorum
// because of the very command that it sent, so it waits longer for the leader's reply.
template <class T>
Async<Result<T>> LeaderClient::until_replaced(NodeId asked, Duration grace) {
  while (leader() == asked && state_.check_quorum()) co_await io::sleep_for(poll_interval);
  if (grace > 0s && leader() == asked && is_being_demoted()) grace = leader_unreachable_timeout;
  co_await io::sleep_for(grace);
  co_return no_leader();
}

// If most managers still answer, advise mending them rather than forcing a new cluster.
Async<Error> LeaderClient::explain_lack_of_leader(Error failure) {
  if (!state_.supervisor || state_.supervisor->has_local_fault()) co_return failure;
  const ManagerInfos managers = state_.managers;
  const protocol::Message request = protocol::HealthCheck{};
  std::size_t running = 1;
  for (const auto& manager : managers) {
    if (manager.first == state_.self()) continue;
    const auto answer = co_await state_.peers->ask(manager.first, request, 2 * quorum_read_timeout);
    const auto* health = answer ? std::get_if<protocol::Health>(&*answer) : nullptr;
    if (health != nullptr && health->has_store) ++running;
  }
  if (2 * running <= managers.size()) co_return failure;
  co_return fail(ErrorKind::unavailable,
                 "The swarm does not have a leader, although {} of its {} managers are running and have their data; "
                 "run `shoal doctor` on each of the others, and mend what it reports",
                 running, managers.size())
      .error();
}

}  // namespace shoal::ha

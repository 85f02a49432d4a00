// Calls on their way to the leader, and those that come from other managers.
#include "ha/manager_node.hpp"
#include "protocol/commands.hpp"

namespace shoal::ha {
namespace {

constexpr Duration poll_interval = 50ms;
// For a leader that etcd has, but that this manager cannot reach.
constexpr Duration routing_limit = 15s;
// A promotion is answered only when the new manager has the whole store.
constexpr Duration answer_limit = 5min;
// A leader that hands over answers its last calls as its successor begins.
constexpr Duration handover_grace = 1s;
constexpr Duration health_limit = 2s;

Failure unreadable_answer() {
  return fail(ErrorKind::unsupported, "the leader's answer is not known to this Shoal; upgrade it");
}

}  // namespace

NodeId ManagerNode::leader() const {
  const Snapshot* state = snapshot().value_or(nullptr);
  const Node* node = state != nullptr ? leader_among(state->all<Node>()) : nullptr;
  return node != nullptr ? node->id : NodeId{};
}

// Its replica then stops where etcd removes it.
bool ManagerNode::is_being_demoted() const {
  const Snapshot* state = snapshot().value_or(nullptr);
  const Node* self = state != nullptr ? state->find(dependencies_.self) : nullptr;
  return self == nullptr || !is_manager(*self);
}

Async<Result<>> ManagerNode::read_through_quorum() {
  if (auto hopeful = check_quorum(); !hopeful || !config_.is_replicated) co_return hopeful;
  auto caught_up = co_await supervisor_->catch_up();
  co_return caught_up;
}

Async<Result<CommandResult>> ManagerNode::route(Command command) {
  const Instant deadline = io::now() + routing_limit;
  while (io::now() < deadline) {
    if (const auto hopeful = check_quorum(); !hopeful) co_return propagate(hopeful);
    auto submitting = leadership_ ? leadership_->submit(command) : submit_to_leader(command);
    auto receipt = co_await submitting;
    if (!receipt) co_return propagate(receipt);
    if (*receipt) {
      if (supervisor_ && config_.is_replicated && !is_being_demoted())
        co_await supervisor_->until_revision((*receipt)->revision);
      co_return std::move(**receipt);
    }
    co_await io::sleep_for(poll_interval);
  }
  co_return fail(ErrorKind::unavailable,
                 "this manager cannot reach the leader; check that the leader's port {}/tcp is open to it", peer_port);
}

Async<Result<std::optional<CommandResult>>> ManagerNode::submit_to_leader(Command command) {
  const protocol::Message question = protocol::pack(command);
  const auto reply = co_await ask_leader(question);
  if (!reply) co_return outcome_unknown();
  if (!*reply) co_return std::nullopt;
  const auto* done = std::get_if<protocol::Done>(&(*reply)->message);
  auto receipt = done != nullptr ? protocol::unpack(*done) : unreadable_answer();
  if (!receipt) co_return propagate(receipt);
  co_return std::move(*receipt);
}

Async<Result<io::StreamPtr>> ManagerNode::fetch_logs(TaskId task, std::string query) {
  if (leadership_) {
    auto stream = co_await leadership_->manager().open_logs(std::move(task), std::move(query));
    co_return stream;
  }
  const protocol::Message question = protocol::SendLogs{{}, std::move(task), std::move(query)};
  auto reply = co_await ask_leader(question);
  if (!reply || !*reply) co_return no_leader();
  const auto* tunnel = std::get_if<protocol::Tunnel>(&(*reply)->message);
  if (tunnel == nullptr) co_return unreadable_answer();
  if (tunnel->fault) co_return tunnel->fault->failure();
  co_return std::move((*reply)->channel).into_stream();
}

Async<Result<Diagnosis>> ManagerNode::fetch_diagnosis() {
  const auto caught_up = co_await read_through_quorum();
  if (!caught_up) {
    Error cause = co_await explain_lack_of_leader(caught_up.error());
    co_return Failure{std::move(cause)};
  }
  if (leadership_) {
    Diagnosis diagnosis = co_await leadership_->manager().diagnose();
    co_return diagnosis;
  }
  const protocol::Message question = protocol::Examine{};
  auto reply = co_await ask_leader(question);
  if (!reply || !*reply) co_return no_leader();
  auto* diagnosed = std::get_if<protocol::Diagnosed>(&(*reply)->message);
  if (diagnosed == nullptr) co_return unreadable_answer();
  co_return std::move(diagnosed->diagnosis);
}

// Managers that still answer are not lost, so the remedy is to mend them rather than to force a new cluster.
Async<Error> ManagerNode::explain_lack_of_leader(Error failure) {
  if (!supervisor_ || supervisor_->has_local_fault()) co_return failure;
  const ManagerInfos managers = contacts_;
  const protocol::Message inquiry = protocol::HealthCheck{};
  std::size_t running = 1;
  for (const auto& manager : managers) {
    if (manager.first == dependencies_.self) continue;
    const auto answer = co_await peers_->ask(manager.first, inquiry, 2 * health_limit);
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

// Nothing if the question is known not to have been acted on.
Async<Result<std::optional<ManagerNode::Reply>>> ManagerNode::ask_leader(protocol::Message question) {
  const NodeId asked = leader();
  if (asked.empty() || asked == dependencies_.self) co_return std::nullopt;
  auto dialling = io::race(peers_->dial(asked), until_replaced<protocol::Channel>(asked, 0s));
  auto channel = co_await dialling;
  if (!channel) co_return std::nullopt;
  auto asking = io::race(channel->ask(std::move(question), answer_limit),
                         until_replaced<protocol::Message>(asked, handover_grace));
  auto answer = co_await asking;
  if (!answer) co_return propagate(answer);
  if (std::holds_alternative<protocol::NotLeader>(*answer)) co_return std::nullopt;
  co_return Reply{std::move(*channel), std::move(*answer)};
}

// A manager that is being demoted loses its outlook, and is answered all the same.
template <class T>
Async<Result<T>> ManagerNode::until_replaced(NodeId asked, Duration grace) {
  while (leader() == asked && check_quorum()) co_await io::sleep_for(poll_interval);
  if (grace > 0s && leader() == asked && is_being_demoted()) grace = routing_limit;
  co_await io::sleep_for(grace);
  co_return no_leader();
}

Async<> ManagerNode::attend_peer(protocol::Channel channel, protocol::Message call) {
  if (const auto* request = std::get_if<protocol::SendLogs>(&call); request != nullptr && leadership_) {
    co_await pass_logs_on(channel, *request);
  } else {
    const protocol::Message answer = co_await answer_peer(std::move(call));
    co_await channel.send(answer);
  }
}

Async<protocol::Message> ManagerNode::answer_peer(protocol::Message call) {
  if (std::holds_alternative<protocol::HealthCheck>(call)) {
    protocol::Health health = co_await check_health();
    co_return health;
  }
  if (auto* invite = std::get_if<protocol::JoinEtcd>(&call)) {
    const auto accepted = co_await accept_invitation(std::move(*invite));
    co_return accepted ? protocol::Done{} : protocol::Done{protocol::Fault::of(accepted.error())};
  }
  if (auto* offer = std::get_if<protocol::StoreKeys>(&call)) {
    const auto saved = co_await save_store_keys(std::move(offer->keys));
    if (!saved) co_return protocol::Done{protocol::Fault::of(saved.error())};
    co_return protocol::StoreKeys{keyring_.all()};
  }
  if (!leadership_) co_return protocol::NotLeader{};
  if (std::holds_alternative<protocol::Examine>(call)) {
    Diagnosis diagnosis = co_await leadership_->manager().diagnose();
    co_return protocol::Diagnosed{std::move(diagnosis)};
  }
  const auto* submit = std::get_if<protocol::Submit>(&call);
  auto command = submit != nullptr ? protocol::unpack(*submit) : unreadable_answer();
  if (!command) co_return protocol::Done{protocol::Fault::of(command.error())};
  const auto receipt = co_await leadership_->submit(std::move(*command));
  if (receipt && !*receipt) co_return protocol::NotLeader{};
  co_return protocol::pack(receipt ? Result<CommandResult>{**receipt} : propagate(receipt));
}

Async<protocol::Health> ManagerNode::check_health() {
  auto reading = io::within(health_limit, "reading through the quorum", read_through_quorum());
  const auto read = co_await reading;
  co_return protocol::Health{supervisor_ && supervisor_->has_store(), read.has_value(),
                             read ? "" : read.error().message};
}

Async<> ManagerNode::pass_logs_on(protocol::Channel& channel, protocol::SendLogs request) {
  const auto logs = co_await leadership_->manager().open_logs(request.task, request.query);
  const protocol::Message tunnel =
      protocol::Tunnel{{}, logs ? std::nullopt : std::optional{protocol::Fault::of(logs.error())}};
  const auto sent = co_await channel.send(tunnel);
  if (sent && logs) co_await io::splice(**logs, channel.stream());
}

}  // namespace shoal::ha

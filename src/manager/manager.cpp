#include "manager/manager.hpp"

#include "base/log.hpp"
#include "manager/admission.hpp"
#include "manager/dispatcher/session.hpp"
#include "plan/nodes/leadership.hpp"

namespace shoal::manager {
namespace {

constexpr Duration canvass_limit = 5s;
constexpr Duration missing_limit = 8s;
constexpr Duration poll_interval = 20ms;
constexpr Duration tunnel_limit = 5s;

Async<> refuse(protocol::Channel channel, protocol::Refused refusal) {
  log::warning("refusing {}: {}", channel.stream().remote_address().host, refusal.reason);
  const protocol::Message message = std::move(refusal);
  co_await channel.send(message);
}

Async<> refuse(protocol::Channel channel, std::string reason) {
  return refuse(std::move(channel), protocol::Refused{std::move(reason)});
}

}  // namespace

Manager::Manager(NodeId self, store::Store store, Hooks hooks)
    : hooks_(std::move(hooks)),
      commit_loop_(std::move(store), {.committed =
                                          [this](const Diff& diff) {
                                            dispatcher_.publish(diff);
                                            hooks_.on_change(diff);
                                          },
                                      // Agents report everything again when they reconnect.
                                      .lost_writes = [this] { dispatcher_.close_all(); }}),
      dispatcher_(self, commit_loop_, hooks_.prober) {
  commit_loop_.stage(plan::take_lead(commit_loop_.draft(), self, live_context()));
}

void Manager::attend(protocol::Caller caller, protocol::Message first) {
  connections_.spawn(serve(std::move(caller), std::move(first)));
}

Async<> Manager::serve(protocol::Caller caller, protocol::Message first) {
  if (auto* request = std::get_if<protocol::Join>(&first)) {
    auto admitting = let_in(std::move(*request), caller.channel.stream().remote_address().host);
    const auto certified = co_await admitting;
    const protocol::Message answer = certified.value_or(protocol::CertificateIssued{});
    if (certified) co_await caller.channel.send(answer);
    if (!certified) co_await refuse(std::move(caller.channel), certified.error().message);
  } else if (!caller.principal) {
    co_await refuse(std::move(caller.channel), "only a node with a certificate may do that; join the cluster first");
  } else if (auto refusal = vet(commit_loop_.durable(), *caller.principal)) {
    co_await refuse(std::move(caller.channel), std::move(*refusal));
  } else if (const auto* tunnel = std::get_if<protocol::Tunnel>(&first)) {
    hand_over(std::move(caller), *tunnel);
  } else if (const auto* hello = std::get_if<protocol::Hello>(&first)) {
    Session session{commit_loop_, dispatcher_, std::move(caller.channel), *caller.principal};
    co_await session.run(*hello);
  }
}

Async<Result<protocol::CertificateIssued>> Manager::let_in(protocol::Join request, std::string origin) {
  const auto address = Ipv4::parse(origin);
  if (!address) co_return fail(ErrorKind::unsupported, "nodes talk over IPv4; join through the manager's IPv4 address");
  if (check_join(commit_loop_.draft().cluster(), request) == NodeRole::manager) {
    const auto replicated = co_await hooks_.replicate();
    if (!replicated) co_return propagate(replicated);
  }
  // A manager that has lost its data folder may be back before it has been missed.
  const Instant deadline = io::now() + missing_limit;
  auto grant = admit(commit_loop_.draft(), request, *address, live_context());
  while (failed_with(grant, ErrorKind::conflict) && io::now() < deadline) {
    co_await io::sleep_for(poll_interval);
    grant = admit(commit_loop_.draft(), request, *address, live_context());
  }
  if (!grant) co_return propagate(grant);
  const auto stored = co_await commit_loop_.write(std::move(grant->batch));
  if (!stored) co_return propagate(stored);
  co_return std::move(grant->certified);
}

Async<Result<HostPort>> Manager::check_promotion(NodeId node) {
  // It may be between two sessions, as after an election.
  const Instant deadline = io::now() + canvass_limit;
  while (io::now() < deadline) {
    const io::Future<std::optional<protocol::PromotionCheckResult>> answered;
    const std::weak_ptr<AgentConnection> connection = dispatcher_.find(node);
    if (!connection.expired()) {
      connection.lock()->promotion_waiters.push_back(answered.promise());
      connection.lock()->send(protocol::PromotionCheck{});
    }
    const io::Job asking_again{io::sleep_for(connection.expired() ? poll_interval : 1s),
                               [promise = answered.promise()] { promise.set(std::nullopt); }};
    const auto promotion_check = co_await answered;
    if (promotion_check && promotion_check->fault) co_return promotion_check->fault->failure();
    if (promotion_check) co_return promotion_check->address;
  }
  co_return fail(ErrorKind::unavailable, "it does not answer; check that `shoal daemon` runs there, and is up to date");
}

Async<> Manager::until_informed(NodeId node) {
  const Revision revision = snapshot().revision();
  const auto is_informed = [&] {
    const auto connection = dispatcher_.find(node);
    return connection && connection->view_stream.has_applied_any() &&
           connection->view_stream.confirmed(snapshot().revision()) >= revision;
  };
  while (!is_informed()) co_await io::sleep_for(poll_interval);
}

Async<Result<io::StreamPtr>> Manager::open_logs(TaskId task, std::string query) {
  const Task* known = snapshot().find(task);
  const Node* node = known != nullptr ? snapshot().find(known->node) : nullptr;
  if (node == nullptr) co_return fail(ErrorKind::not_found, "task {} is on no node", task);
  const std::string name = fmt::format("node {} ({})", node->description.hostname, node->id);
  if (!dispatcher_.find(node->id)) co_return fail(ErrorKind::unavailable, "{} is not connected to the manager", name);

  const io::Future<Result<io::StreamPtr>> arrived;
  const std::string id = random_id();
  std::erase_if(tunnels_, [](const auto& entry) { return !entry.second.promise.is_awaited(); });
  tunnels_.emplace(id, AwaitedTunnel{node->id, arrived.promise()});
  dispatcher_.find(node->id)->send(protocol::SendLogs{id, task, std::move(query)});

  const auto give_up = [&name, promise = arrived.promise()] {
    promise.set(fail(ErrorKind::unavailable, "{} did not answer within {}", name, format_duration(tunnel_limit)));
  };
  const io::Job deadline{io::sleep_for(tunnel_limit), give_up};
  auto stream = co_await arrived;
  co_return stream;
}

void Manager::hand_over(protocol::Caller caller, const protocol::Tunnel& tunnel) {
  const auto awaited = tunnels_.find(tunnel.id);
  if (awaited == tunnels_.end() || awaited->second.node != caller.principal->node) return;
  if (tunnel.fault) {
    awaited->second.promise.set(tunnel.fault->failure());
  } else {
    awaited->second.promise.set(std::move(caller.channel).into_stream());
  }
  tunnels_.erase(awaited);
}

}  // namespace shoal::manager

#include "manager/manager.hpp"

#include "base/log.hpp"
#include "manager/admission.hpp"
#include "manager/session.hpp"

namespace shoal::manager {
namespace {

constexpr std::size_t connection_limit = 16384;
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

Manager::Manager(NodeId self, store::Store store, io::ListenerPtr listener, Prober prober,
                 std::function<void(const Diff&)> on_change)
    : self_(std::move(self)),
      control_(std::move(store), {.committed =
                                      [this, on_change = std::move(on_change)](const Diff& diff) {
                                        roster_.publish(diff);
                                        on_change(diff);
                                      },
                                  // Agents report everything again when they reconnect.
                                  .lost_writes = [this] { roster_.close_all(); }}),
      roster_(self_, control_, std::move(prober)),
      listener_(std::move(listener)),
      serving_(io::serve(*listener_, std::bind_front(&Manager::serve, this), connection_limit)) {}

void Manager::refresh_credentials() {
  const Cluster& cluster = snapshot().cluster();
  const Timestamp now = io::wall_time();
  if (credentials_.trusted == trusted_by(cluster) && now < protocol::renewal_time(credentials_)) return;
  auto fresh = make_serving_credentials(cluster, self_, now);
  if (!fresh) return log::error("making the manager's certificate: {}", fresh.error().message);
  credentials_ = std::move(*fresh);
}

Async<> Manager::serve(io::StreamPtr connection) {
  refresh_credentials();
  auto caller = co_await protocol::accept_node(std::move(connection), credentials_);
  if (!caller) {
    log::debug("dropping a connection: {}", caller.error().message);
    co_return;
  }
  auto first = co_await caller->channel.receive(protocol::opening_limit);
  if (!first) {
    if (first.error().kind == ErrorKind::unsupported)
      co_await refuse(std::move(caller->channel), first.error().message);
    co_return;
  }

  if (auto* request = std::get_if<protocol::Join>(&*first)) {
    co_await answer_join(std::move(caller->channel), std::move(*request));
  } else if (!caller->principal) {
    co_await refuse(std::move(caller->channel), "only a node with a certificate may do that; join the cluster first");
  } else if (auto refusal = vet(control_.durable(), *caller->principal)) {
    co_await refuse(std::move(caller->channel), std::move(*refusal));
  } else if (const auto* tunnel = std::get_if<protocol::Tunnel>(&*first)) {
    hand_over(std::move(*caller), *tunnel);
  } else if (const auto* hello = std::get_if<protocol::Hello>(&*first)) {
    Session session{control_, roster_, std::move(caller->channel), *caller->principal};
    co_await session.run(*hello);
  }
}

Async<> Manager::answer_join(protocol::Channel channel, protocol::Join request) {
  const auto origin = Ipv4::parse(channel.stream().remote_address().host);
  Result<Grant> grant = fail(ErrorKind::unsupported, "nodes talk over IPv4; join through the manager's IPv4 address");
  if (origin) grant = admit(control_.draft(), request, *origin, live_context());
  if (grant) {
    const auto stored = co_await control_.write(grant->batch);
    if (!stored) grant = pass_on(stored);
  }
  if (!grant) {
    co_await refuse(std::move(channel), grant.error().message);
    co_return;
  }
  const protocol::Message certified = grant->certified;
  co_await channel.send(certified);
}

Async<Result<io::StreamPtr>> Manager::open_logs(TaskId task, std::string query) {
  const Task* known = snapshot().find(task);
  const Node* node = known != nullptr ? snapshot().find(known->node) : nullptr;
  if (node == nullptr) co_return fail(ErrorKind::not_found, "task {} is on no node", task);
  const std::string name = fmt::format("node {} ({})", node->description.hostname, node->id);
  if (!roster_.find(node->id)) co_return fail(ErrorKind::unavailable, "{} is not connected to the manager", name);

  const io::Future<Result<io::StreamPtr>> arrived;
  const std::string id = random_id();
  std::erase_if(tunnels_, [](const auto& entry) { return !entry.second.promise.is_awaited(); });
  tunnels_.emplace(id, AwaitedTunnel{node->id, arrived.promise()});
  roster_.find(node->id)->send(protocol::SendLogs{id, task, std::move(query)});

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

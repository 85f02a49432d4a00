#include "manager/control_server.hpp"

#include "base/log.hpp"
#include "manager/admission.hpp"

namespace shoal::manager {
namespace {

constexpr std::size_t max_concurrent_handshakes = 16384;

// The docker CLI checks that the certificate names the host that it has dialled.
std::set<std::string> hosts_for_clients(const Snapshot& snapshot, const NodeId& self) {
  std::set<std::string> hosts;
  for (const auto& [id, grant] : snapshot.all<Grant>()) hosts.insert(grant->host);
  const Node* node = snapshot.find(self);
  if (!hosts.empty() && node != nullptr && node->manager_address) hosts.insert(node->manager_address->host);
  return hosts;
}

}  // namespace

ControlServer::ControlServer(NodeId self, io::ListenerPtr listener, Sources sources)
    : self_(std::move(self)),
      listener_(std::move(listener)),
      sources_(std::move(sources)),
      serving_(io::serve(*listener_, std::bind_front(&ControlServer::receive, this), max_concurrent_handshakes)) {}

void ControlServer::refresh_credentials(const Snapshot& snapshot) {
  const Cluster& cluster = snapshot.cluster();
  const Timestamp now = io::wall_time();
  std::set<std::string> hosts = hosts_for_clients(snapshot, self_);
  if (credentials_.trusted == trusted_ca_bundle(cluster) && now < protocol::renewal_time(credentials_) &&
      std::ranges::includes(hosts_, hosts))
    return;
  auto fresh = make_serving_credentials(cluster, self_, hosts, now);
  if (!fresh) return log::error("making the manager's certificate: {}", fresh.error().message);
  credentials_ = std::move(*fresh);
  hosts_ = std::move(hosts);
}

Async<> ControlServer::receive(io::StreamPtr connection) {
  if (sources_.snapshot() == nullptr) co_return;
  refresh_credentials(*sources_.snapshot());
  auto caller = co_await protocol::accept_node(std::move(connection), credentials_);
  if (!caller) {
    log::debug("dropping a connection: {}", caller.error().message);
    co_return;
  }
  if (caller->grant_holder) {
    sources_.serve_api(*caller->grant_holder, std::move(caller->channel).into_stream());
    co_return;
  }
  auto first = co_await caller->channel.receive(protocol::opening_timeout);
  if (!first && first.error().kind != ErrorKind::unsupported) co_return;
  if (first && caller->principal && std::holds_alternative<protocol::ReadCluster>(*first)) {
    co_await serve_reader(std::move(*caller));
    co_return;
  }
  if (Manager* manager = sources_.manager(); manager != nullptr && first) {
    manager->attend(std::move(*caller), std::move(*first));
    co_return;
  }
  const protocol::Message answer =
      first ? redirect_to_leader(*caller, *first) : protocol::Refused{first.error().message};
  co_await caller->channel.send(answer);
}

// The API checks, for each request, that the node has a task that may read.
Async<> ControlServer::serve_reader(protocol::Caller caller) const {
  const Snapshot* snapshot = sources_.snapshot();
  if (snapshot == nullptr || authorize(*snapshot, *caller.principal)) co_return;
  const protocol::Message tunnel = protocol::Tunnel{};
  const auto sent = co_await caller.channel.send(tunnel);
  if (sent)
    sources_.serve_api({.via = Via::read_socket, .node = caller.principal->node},
                       std::move(caller.channel).into_stream());
}

// The leader's addresses are given only to a member, or to a caller with a valid join token.
protocol::Message ControlServer::redirect_to_leader(const protocol::Caller& caller,
                                                    const protocol::Message& first) const {
  const Snapshot* snapshot = sources_.snapshot();
  if (snapshot == nullptr) return protocol::NotLeader{};
  if (const auto* join = std::get_if<protocol::Join>(&first)) {
    if (const auto role = check_join(*snapshot, *join); !role) return protocol::Refused{role.error().message};
  } else if (!caller.principal) {
    return protocol::NotLeader{};
  }
  const Node* leader = recorded_leader(snapshot->all<Node>());
  if (leader == nullptr || leader->id == self_) return protocol::NotLeader{};
  return protocol::NotLeader{manager_info_of(*leader).value_or(ManagerInfo{}).addresses};
}

}  // namespace shoal::manager

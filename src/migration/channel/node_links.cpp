#include "migration/channel/node_links.hpp"

#include <deque>

#include "base/codec.hpp"
#include "base/log.hpp"
#include "io/http/whole_response.hpp"
#include "migration/channel/credentials.hpp"
#include "migration/channel/manager_link.hpp"
#include "network/linux/host/port_sharing.hpp"

namespace shoal::migration {
namespace {

constexpr std::size_t max_node_connections = 4096;
constexpr int max_lost_connections = 3;  // In one call.
constexpr Duration connect_timeout = 6s;
constexpr Duration keepalive_interval = 10s;
constexpr Duration sharing_check_interval = 10s;

}  // namespace

// Sends requests one at a time. A caller that is cancelled leaves the connection usable.
class NodeLinks::Link {
 public:
  Link(std::map<NodeId, Link*>& links, NodeId node, io::StreamPtr stream)
      : links_(links), node_(std::move(node)), connection_(std::move(stream)) {
    if (Link* earlier = std::exchange(links_[node_], this)) earlier->replaced_.wake();
  }
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() {
    if (const auto own = links_.find(node_); own != links_.end() && own->second == this) links_.erase(own);
    for (const Call& call : calls_) call.response.set(fail(ErrorKind::unavailable, "its connection was lost"));
  }

  void send(Step step, std::string body, io::Promise<Result<io::Response>> response) {
    calls_.push_back({step, std::move(body), std::move(response)});
    queued_.wake();
  }

  // Ends when the connection fails, or the node has made a newer one.
  Async<> run() { return io::race(send_calls(), replaced_.wait()); }

 private:
  struct Call {
    Step step;
    std::string body;
    io::Promise<Result<io::Response>> response;
  };

  Async<> send_calls() {
    while (true) {
      if (calls_.empty()) co_await queued_.wait_until(io::now() + keepalive_interval);
      const bool is_keepalive = calls_.empty();
      auto exchanging = is_keepalive ? exchange(Step::ping, "{}") : exchange(calls_.front().step, calls_.front().body);
      auto bounded = io::with_timeout(silence_timeout, "its answer", std::move(exchanging));
      auto response = co_await bounded;
      if (!response) co_return;
      if (is_keepalive) continue;
      calls_.front().response.set(std::move(response));
      calls_.pop_front();
    }
  }

  Async<Result<io::Response>> exchange(Step step, std::string body) {
    io::Request request{.method = "POST", .target = fmt::format("/{}", step), .body = std::move(body)};
    request.headers.set("Host", "node");
    auto head = co_await connection_.call(std::move(request));
    auto response = co_await io::read_whole_response(connection_, std::move(head), max_message_size);
    co_return response;
  }

  std::map<NodeId, Link*>& links_;
  NodeId node_;
  io::HttpConnection connection_;
  std::deque<Call> calls_;
  io::WakeSignal queued_;
  io::WakeSignal replaced_;
};

Result<std::unique_ptr<NodeLinks>> NodeLinks::open(std::uint16_t swarm_port, protocol::Credentials credentials) {
  auto listener = io::listen_tcp({"0.0.0.0", 0});
  if (!listener) return propagate(listener);
  if (const auto shared = network::share_port(swarm_port, (*listener)->address().port); !shared)
    return propagate(shared);
  return std::make_unique<NodeLinks>(std::move(*listener), swarm_port, std::move(credentials));
}

NodeLinks::NodeLinks(io::ListenerPtr listener, std::uint16_t swarm_port, protocol::Credentials credentials)
    : listener_(std::move(listener)), credentials_(std::move(credentials)) {
  jobs_.spawn(accept_nodes());
  jobs_.spawn(keep_port_shared(swarm_port));
}

NodeLinks::~NodeLinks() {
  if (const auto stopped = network::stop_sharing_port(); !stopped) log::warning("{}", stopped.error().message);
}

Async<> NodeLinks::accept_nodes() {
  return io::serve(*listener_, std::bind_front(&NodeLinks::serve_node, this), max_node_connections);
}

Async<> NodeLinks::serve_node(io::StreamPtr plain) {
  auto secured = co_await accept_enrolled_node(std::move(plain), credentials_);
  if (!secured) {
    log::debug("refused a connection for the import: {}", secured.error().message);
    co_return;
  }
  Link link{links_, secured->peer.node, std::move(secured->stream)};
  connected_.notify_all();
  co_await link.run();
}

// A firewall's reload may flush the rules.
Async<> NodeLinks::keep_port_shared(std::uint16_t swarm_port) {
  const auto share = [swarm_port, own = listener_->address().port] { return network::share_port(swarm_port, own); };
  while (true) {
    co_await io::sleep_for(sharing_check_interval);
    const Result<> shared = co_await worker_.run(share);
    if (!shared) log::warning("{}", shared.error().message);
  }
}

Async<Result<Reply>> NodeLinks::call(NodeId node, Step step, Order order) {
  const std::string body = encode(order);
  int losses = 0;
  while (true) {
    const Instant deadline = io::now() + connect_timeout;
    while (!links_.contains(node) && io::now() < deadline) co_await connected_.wait_until(deadline);
    if (!links_.contains(node))
      co_return fail(ErrorKind::not_found,
                     "it is not connected; check that it is up, that Shoal runs there, and that `shoal import "
                     "--forget` has not been run there");
    const io::Future<Result<io::Response>> answered;
    links_.at(node)->send(step, body, answered.promise());
    const auto response = co_await answered;
    if (!response && ++losses < max_lost_connections) continue;
    if (!response) co_return propagate(response);
    if (response->status == 200) co_return decode<Reply>(response->body);
    if (response->status != still_running_status) {
      const ErrorKind kind = error_kind_of(response->status);
      co_return fail(kind == ErrorKind::not_found ? ErrorKind::internal : kind, "{}", response->body);
    }
  }
}

}  // namespace shoal::migration

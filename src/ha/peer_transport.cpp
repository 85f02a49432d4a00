#include "ha/peer_transport.hpp"

#include "io/net/lent_stream.hpp"
#include "protocol/transport.hpp"
#include "store/etcd.hpp"

namespace shoal::ha {
namespace {

constexpr Duration keep_open_interval = 1s;

}  // namespace

Result<io::ListenerPtr> listen_for_peers(const HostPort& control_address) {
  auto listener = io::listen_tcp({control_address.host, peer_port});
  if (listener) return listener;
  return fail(ErrorKind::invalid, "{}; managers need that port, so stop what holds it (`ss -ltnp` names it)",
              listener.error().message);
}

PeerTransport::PeerTransport(NodeId self, pki::Authority identity, std::string socket_dir, Handler handler)
    : self_(std::move(self)),
      directory_(self_, std::move(identity)),
      socket_dir_(std::move(socket_dir)),
      handler_(std::move(handler)) {}

PeerTransport::~PeerTransport() {
  thread_->call([this] { tunnels_.reset(); });
}

Result<> PeerTransport::listen(const HostPort& control_address) {
  Result<> outcome;
  thread_->call([&] {
    auto listener = listen_for_peers(control_address);
    if (!listener) {
      outcome = propagate(listener);
      return;
    }
    tunnels_.emplace(directory_, std::move(*listener), socket_dir_,
                     socket_dir_ + "/" + store::socket_name(to_string(self_)),
                     std::bind_front(&PeerTransport::pass_to_control_thread, this));
  });
  if (outcome) keeping_open_ = io::Job{keep_tunnels_open()};
  return outcome;
}

void PeerTransport::set_managers(const ManagerInfos& managers) {
  directory_.set_managers(managers);
  thread_->call([&] { tunnels_->set_managers(managers); });
}

Async<Result<protocol::Message>> PeerTransport::ask(NodeId manager, protocol::Message question,
                                                    Duration timeout) const {
  auto channel = co_await dial(std::move(manager));
  if (!channel) co_return propagate(channel);
  auto answer = co_await channel->ask(std::move(question), timeout);
  co_return answer;
}

// This runs on the tunnels' thread, and `serve` on the control thread.
Async<> PeerTransport::pass_to_control_thread(PeerDirectory::Call call) {
  auto serve = [this, first = std::make_shared<protocol::Message>(std::move(call.first))](io::StreamPtr stream) {
    calls_.spawn(handler_(protocol::Channel{std::move(stream), protocol::max_manager_message_size}, std::move(*first)));
  };
  return io::lend_stream(thread_, std::move(call.channel).into_stream(), std::move(serve));
}

Async<> PeerTransport::keep_tunnels_open() {
  while (true) {
    tunnels_->keep_open();
    co_await io::sleep_for(keep_open_interval);
  }
}

}  // namespace shoal::ha

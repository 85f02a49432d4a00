#include "network/linux/path_probe_io.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/linux/router/addressing.hpp"

namespace shoal::network {
namespace {

// Probes use fixed ports, because an ephemeral port could be one that a service is about to publish.
constexpr int first_spare_port = 7947;
constexpr int spare_ports = 32;
// A NAT keeps an active flow on its old public address, so while a path is degraded the source port is rotated.
constexpr Duration degraded_sender_lifetime = 1s;

// Binds the first free port after `previous`, wrapping around.
Result<io::DatagramSocketPtr> bind_spare_port(int previous = first_spare_port - 1) {
  for (int step = 1;; ++step) {
    const int port = first_spare_port + ((previous - first_spare_port + step) % spare_ports);
    auto bound = io::bind_unfragmented_udp({"0.0.0.0", static_cast<std::uint16_t>(port)});
    if (bound || step == spare_ports) return bound;
  }
}

}  // namespace

PathProbeIo::PathProbeIo(const Bytes& private_key, std::string router_path, std::function<void()> on_change)
    : discovery_(private_key, random_number()),
      router_path_(std::move(router_path)),
      on_change_(std::move(on_change)),
      listener_(bind_spare_port()) {
  if (listener_) jobs_.spawn(receive_loop(**listener_));
  jobs_.spawn(ping_loop());
}

void PathProbeIo::set_topology(const Topology& topology) {
  discovery_.set_topology(topology, std::max(ethernet_mtu, tunnel_mtu(topology) + vxlan_overhead), io::now());
  if (discovery_.tick_interval(io::now()) == fast_probe_interval) ping_now_.wake();
}

Result<std::uint16_t> PathProbeIo::listening_port() const {
  if (!listener_) return propagate(listener_);
  return (*listener_)->address().port;
}

Async<> PathProbeIo::ping_loop() {
  while (true) {
    const std::vector<OutgoingPacket> pings = discovery_.pings_due(io::now());
    if (auto paths = discovery_.paths(); paths != announced_) {
      announced_ = std::move(paths);
      on_change_();
    }
    open_sockets();
    for (const OutgoingPacket& ping : pings) send(ping);
    const Instant next = io::now() + discovery_.tick_interval(io::now());
    co_await ping_now_.wait_until(next);
  }
}

void PathProbeIo::open_sockets() {
  if (!listener_) {
    listener_ = bind_spare_port();
    if (listener_) jobs_.spawn(receive_loop(**listener_));
  }
  if (!sender_ || (discovery_.is_degraded() && io::now() - sender_opened_at_ > degraded_sender_lifetime)) {
    if (auto opened = sender_ ? bind_spare_port(sender_->address().port) : bind_spare_port())
      sender_ = std::move(*opened);
    sender_opened_at_ = io::now();
  }
  if (inner_ || std::ranges::none_of(announced_, [](const auto& entry) { return entry.second.wireguard.has_value(); }))
    return;
  const auto router = Namespace::open(router_path_);
  auto opened = router ? router->enter([] { return io::bind_unfragmented_udp({"0.0.0.0", inner_probe_port}); })
                       : propagate(router);
  if (!opened) return;
  inner_ = std::move(*opened);
  jobs_.spawn(receive_loop(*inner_));
}

Async<> PathProbeIo::receive_loop(io::DatagramSocket& socket) {
  while (true) {
    const auto datagram = co_await socket.receive();
    if (!datagram) continue;
    const Ipv4 source = Ipv4::parse(datagram->from.host).value_or(Ipv4{});
    const ReceiveResult result = discovery_.receive(datagram->data, source, datagram->from.port, io::now());
    if (result.pong) send(*result.pong);
    if (result.needs_tick) ping_now_.wake();
  }
}

// Send errors are ignored: they count as lost probes.
void PathProbeIo::send(const OutgoingPacket& packet) {
  const auto send_by = [&packet](io::DatagramSocket* socket, Ipv4 address, std::uint16_t port) {
    if (socket != nullptr) std::ignore = socket->send(packet.datagram, {to_string(address), port});
  };
  const auto& [transport, address, port] = packet.candidate;
  switch (transport) {
    case ProbeTransport::vxlan: return send_by(sender_.get(), address, port);
    case ProbeTransport::wireguard: return send_by(listener_ ? listener_->get() : nullptr, address, port);
    case ProbeTransport::tunnel: return send_by(inner_.get(), tunnel_address(packet.peer), inner_probe_port);
    case ProbeTransport::hub: return send_by(inner_.get(), hub_address(packet.peer), inner_probe_port);
  }
}

}  // namespace shoal::network

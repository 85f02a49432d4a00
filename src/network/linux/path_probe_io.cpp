#include "network/linux/path_probe_io.hpp"

#include <algorithm>
#include <random>

#include "network/linux/kernel/namespace.hpp"
#include "network/linux/router/addressing.hpp"

namespace shoal::network {
namespace {

// A port of the system's choice could be one that a service is about to publish.
constexpr int first_spare_port = 7947;
constexpr int spare_ports = 32;
// A NAT keeps a flow on its old public address for as long as the flow goes on.
constexpr Duration sender_lasts_in_doubt = 1s;

// The first that is free, going round from the one after `previous`.
Result<io::DatagramSocketPtr> bind_spare_port(int previous = first_spare_port - 1) {
  for (int step = 1;; ++step) {
    const int port = first_spare_port + ((previous - first_spare_port + step) % spare_ports);
    auto bound = io::bind_unfragmented_udp({"0.0.0.0", static_cast<std::uint16_t>(port)});
    if (bound || step == spare_ports) return bound;
  }
}

std::uint64_t random_salt() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>{}(source);
}

}  // namespace

PathProbeIo::PathProbeIo(const Bytes& private_key, std::string router_path, std::function<void()> on_news)
    : discovery_(private_key, random_salt()),
      router_path_(std::move(router_path)),
      on_news_(std::move(on_news)),
      listener_(bind_spare_port()) {
  if (listener_) jobs_.spawn(listen(**listener_));
  jobs_.spawn(keep_asking());
}

void PathProbeIo::follow(const Topology& topology) {
  discovery_.follow(topology, std::max(ethernet_mtu, tunnel_mtu(topology) + vxlan_overhead), io::now());
  if (discovery_.pause(io::now()) == quick_pace) ask_now_.wake();
}

Result<std::uint16_t> PathProbeIo::listening_port() const {
  if (!listener_) return propagate(listener_);
  return (*listener_)->address().port;
}

Async<> PathProbeIo::keep_asking() {
  while (true) {
    const std::vector<OutgoingPacket> questions = discovery_.ask(io::now());
    if (auto paths = discovery_.paths(); paths != announced_) {
      announced_ = std::move(paths);
      on_news_();
    }
    open_sockets();
    for (const OutgoingPacket& question : questions) send(question);
    const Instant next = io::now() + discovery_.pause(io::now());
    co_await ask_now_.wait_until(next);
  }
}

void PathProbeIo::open_sockets() {
  if (!listener_) {
    listener_ = bind_spare_port();
    if (listener_) jobs_.spawn(listen(**listener_));
  }
  if (!sender_ || (discovery_.is_in_doubt() && io::now() - sender_opened_at_ > sender_lasts_in_doubt)) {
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
  jobs_.spawn(listen(*inner_));
}

Async<> PathProbeIo::listen(io::DatagramSocket& socket) {
  while (true) {
    const auto datagram = co_await socket.receive();
    if (!datagram) continue;
    const Ipv4 source = Ipv4::parse(datagram->from.host).value_or(Ipv4{});
    const ReceiveResult hearing = discovery_.hear(datagram->data, source, datagram->from.port, io::now());
    if (hearing.answer) send(*hearing.answer);
    if (hearing.has_news) ask_now_.wake();
  }
}

// A probe that cannot be sent is one that gets no answer.
void PathProbeIo::send(const OutgoingPacket& dispatch) {
  const auto send_by = [&dispatch](io::DatagramSocket* socket, Ipv4 address, std::uint16_t port) {
    if (socket != nullptr) std::ignore = socket->send(dispatch.datagram, {to_string(address), port});
  };
  const auto& [medium, address, port] = dispatch.candidate;
  switch (medium) {
    case ProbeTransport::vxlan: return send_by(sender_.get(), address, port);
    case ProbeTransport::wireguard: return send_by(listener_ ? listener_->get() : nullptr, address, port);
    case ProbeTransport::tunnel: return send_by(inner_.get(), tunnel_address(dispatch.peer), inner_probe_port);
    case ProbeTransport::relay: return send_by(inner_.get(), relayed_address(dispatch.peer), inner_probe_port);
  }
}

}  // namespace shoal::network

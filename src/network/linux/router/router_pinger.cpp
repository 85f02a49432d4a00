#include "network/linux/router/router_pinger.hpp"

#include <arpa/inet.h>

#include <charconv>

#include "base/text.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/linux/router/addressing.hpp"

namespace shoal::network {
namespace {

using namespace std::string_view_literals;

// Type 8, code 0, the checksum, the identifier "SH" and sequence 0. Any reply will do, however late, so it never
// varies.
constexpr std::string_view echo_request = "\x08\x00\xa4\xb7SH\x00\x00"sv;
// The replies to this many fit in the socket's buffer.
constexpr std::size_t burst = 64;

bool is_echo_reply(std::string_view packet) {
  const std::size_t header_size = packet.empty() ? 0 : (packet.front() & 0x0f) * 4;
  return packet.size() > header_size && packet[header_size] == 0;
}

// Each line starts with a link, a destination and a gateway; the last two as they lie in memory, in hexadecimal.
std::optional<Ipv4> default_gateway() {
  const std::string table = io::read_file("/proc/net/route").value_or("");
  for (const std::string_view line : split(table, '\n')) {
    const auto columns = words(line);
    if (columns.size() < 3 || columns[1] != "00000000") continue;
    std::uint32_t bits = 0;
    std::from_chars(std::to_address(columns[2].begin()), std::to_address(columns[2].end()), bits, 16);
    if (bits != 0) return Ipv4{ntohl(bits)};
  }
  return std::nullopt;
}

}  // namespace

Async<Probe> RouterPinger::probe(Ptr<Topology> topology, Probe wanted, Duration timeout) {
  const Instant start = io::now();
  std::map<NodeId, Ipv4> routers;
  for (const NodeId& id : wanted.routers) {
    const Peer* peer = topology ? find_in(topology->peers, id) : nullptr;
    if (peer == nullptr) continue;
    send(routers[id] = node_address(peer->number));
    if (routers.size() % burst == 0) co_await io::sleep_for(1ms);
  }
  const std::optional<Ipv4> gateway = topology && wanted.gateway ? default_gateway() : std::nullopt;
  if (gateway) send(*gateway);

  co_await io::sleep_until(start + timeout);
  Probe replies{.gateway = gateway && last_replies_[*gateway] >= start};
  for (const auto& [id, address] : routers) {
    if (last_replies_[address] >= start) replies.routers.insert(id);
  }
  co_return replies;
}

void RouterPinger::close() {
  receive_job_ = {};
  socket_.reset();
  last_replies_.clear();
}

// Send errors are ignored: they count as lost pings.
void RouterPinger::send(Ipv4 address) {
  if (!socket_) {
    const auto router = Namespace::open(router_path_);
    auto opened = router ? router->enter(io::open_icmp) : propagate(router);
    if (!opened) return;
    socket_ = std::move(*opened);
    receive_job_ = io::Job{receive_loop()};
  }
  last_replies_.try_emplace(address);
  std::ignore = socket_->send(echo_request, {to_string(address)});
}

Async<> RouterPinger::receive_loop() {
  while (true) {
    const auto packet = co_await socket_->receive();
    if (!packet || !is_echo_reply(packet->data)) continue;
    const auto probed = last_replies_.find(Ipv4::parse(packet->from.host).value_or(Ipv4{}));
    if (probed != last_replies_.end()) probed->second = io::now();
  }
}

}  // namespace shoal::network

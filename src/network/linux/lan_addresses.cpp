#include "network/linux/lan_addresses.hpp"

#include "base/log.hpp"
#include "io/async/job.hpp"

namespace shoal::network {
namespace {

constexpr int arp_probe_count = 4;
constexpr Duration arp_probe_interval = 150ms;
constexpr Duration arp_poll_interval = 5ms;
// A router that answers for every address would otherwise hold a start up for long.
constexpr Duration lan_search_timeout = 15s;

Async<bool> is_free_on_lan(const ArpSocket& socket, Ipv4 candidate) {
  for (int sent = 0; sent < arp_probe_count; ++sent) {
    socket.broadcast(true, candidate);
    for (const Instant next = io::now() + arp_probe_interval; io::now() < next;) {
      co_await io::sleep_for(arp_poll_interval);
      while (const auto packet = socket.receive()) {
        if (contests(*packet, candidate, socket.mac())) co_return false;
      }
    }
  }
  co_return true;
}

Async<> answer_lan_probes(ArpSocket socket, Ipv4 address) {
  socket.broadcast(false, address);
  while (true) {
    while (const auto packet = socket.receive()) {
      if (packet->is_request && packet->sender == Ipv4{} && packet->target == address) socket.broadcast(false, address);
    }
    co_await io::sleep_for(arp_poll_interval);
  }
}

}  // namespace

bool contests(const ArpPacket& packet, Ipv4 candidate, const Mac& own) {
  if (packet.sender == candidate) return true;
  return packet.sender == Ipv4{} && packet.target == candidate && (!packet.is_request || packet.sender_mac < own);
}

class LanAddresses::Reservation {
 public:
  explicit Reservation(Instant& until) : until_(until), before_(std::exchange(until, Instant::max())) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { until_ = is_won_ ? io::now() : before_; }

  void defend(ArpSocket socket, Ipv4 address) {
    is_won_ = true;
    answers_ = io::Job{answer_lan_probes(std::move(socket), address)};
  }

 private:
  Instant& until_;
  Instant before_;
  bool is_won_ = false;
  io::Job answers_;
};

Async<std::optional<LanClaim>> LanAddresses::claim(LanCandidates candidates) {
  auto socket = ArpSocket::open(candidates.parent_link);
  if (!socket) {
    log::warning("the engine will choose a task's address alone: {}", socket.error().message);
    co_return std::nullopt;
  }
  const Instant deadline = io::now() + lan_search_timeout;
  for (const Ipv4 address : candidates.addresses) {
    if (io::now() >= deadline) break;
    Instant& reserved_until = reserved_until_[address];
    if (reserved_until >= candidates.listed_at) continue;
    const auto reservation = std::make_shared<Reservation>(reserved_until);
    const bool is_free = co_await is_free_on_lan(*socket, address);
    if (!is_free) continue;
    reservation->defend(std::move(*socket), address);
    co_return LanClaim{address, reservation};
  }
  log::warning("found no free address on the LAN of {}, so the engine will choose a task's alone",
               candidates.parent_link);
  co_return std::nullopt;
}

}  // namespace shoal::network

// Keeps tasks on a macvlan or ipvlan network from getting the same address on different nodes.
//
// Each engine gives out such addresses alone, and only the LAN knows which nodes share it. So a node probes for a
// candidate by ARP before it uses it, much as in RFC 5227. An address is taken if anything answers for it. Of two nodes
// that probe at once, the one with the lower MAC keeps it. The winner answers later probes until its container does.
#pragma once

#include "network/data_plane.hpp"
#include "network/linux/kernel/arp_socket.hpp"

namespace shoal::network {

// Whether a packet that arrives during the probes for `candidate` means that another machine has it, or will.
bool contests(const ArpPacket& packet, Ipv4 candidate, const Mac& own);

class LanAddresses {
 public:
  // As `DataPlane::claim_lan_address`. The claim must not outlive this object.
  Async<std::optional<LanClaim>> claim(LanCandidates candidates);

 private:
  class Reservation;

  // Until when each address was reserved by one of this node's own tasks. The engine's list may be older than that.
  std::map<Ipv4, Instant> reserved_until_;
};

}  // namespace shoal::network

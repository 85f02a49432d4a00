#include "network/linux/kernel/arp_socket.hpp"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <linux/netlink.h>
#include <sys/socket.h>

#include <algorithm>

#include "network/linux/kernel/links.hpp"

namespace shoal::network {
namespace {

constexpr std::uint16_t arp_request = 1;
constexpr std::uint16_t arp_reply = 2;

// RFC 826, for IPv4 over Ethernet. Numbers are in network byte order.
struct [[gnu::packed]] ArpHeader {
  std::uint16_t hardware = htons(1);
  std::uint16_t protocol = htons(ETH_P_IP);
  std::uint8_t hardware_size = sizeof(Mac);
  std::uint8_t protocol_size = sizeof(Ipv4);
  std::uint16_t operation = 0;
  std::array<std::uint8_t, sizeof(Mac)> sender_mac{};
  std::uint32_t sender = 0;
  std::array<std::uint8_t, sizeof(Mac)> target_mac{};
  std::uint32_t target = 0;
};

sockaddr_ll broadcast_on(int link) {
  sockaddr_ll address{
      .sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ARP), .sll_ifindex = link, .sll_halen = ETH_ALEN};
  std::fill_n(std::begin(address.sll_addr), ETH_ALEN, 0xff);
  return address;
}

}  // namespace

Result<ArpSocket> ArpSocket::open(const std::string& link) {
  if (link.size() >= 16) return fail(ErrorKind::invalid, "{} cannot be the name of a link", link);
  auto routes = netlink::Socket::open(NETLINK_ROUTE);
  const auto found = routes ? get_link(*routes, link) : propagate(routes);
  if (!found) return propagate(found);
  io::Fd socket{::socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  const sockaddr_ll address = broadcast_on(found->index);
  if (!socket || ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return fail_errno("listening for ARP on " + link);
  return ArpSocket{std::move(socket), found->index, found->mac};
}

void ArpSocket::broadcast(bool is_request, Ipv4 target) const {
  const ArpHeader packet{
      .operation = htons(is_request ? arp_request : arp_reply), .sender_mac = mac_.bytes, .target = htonl(target.bits)};
  const sockaddr_ll address = broadcast_on(link_);
  ::sendto(socket_.get(), &packet, sizeof packet, 0, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

std::optional<ArpPacket> ArpSocket::receive() const {
  ArpHeader packet;
  for (ssize_t size = 0; (size = ::recv(socket_.get(), &packet, sizeof packet, 0)) >= 0;) {
    const Mac sender_mac{packet.sender_mac};
    if (size != sizeof packet || packet.protocol != htons(ETH_P_IP) || sender_mac == mac_) continue;
    return ArpPacket{
        packet.operation == htons(arp_request), sender_mac, {ntohl(packet.sender)}, {ntohl(packet.target)}};
  }
  return std::nullopt;
}

}  // namespace shoal::network

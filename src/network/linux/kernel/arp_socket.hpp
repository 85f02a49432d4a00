// Sends and receives ARP packets on one of the host's Ethernet links. No call blocks.
#pragma once

#include "io/os/file.hpp"
#include "network/linux/router/addressing.hpp"

namespace shoal::network {

struct ArpPacket {
  bool is_request = false;
  Mac sender_mac;
  Ipv4 sender;
  Ipv4 target;
};

class ArpSocket {
 public:
  [[nodiscard]] static Result<ArpSocket> open(const std::string& link);

  const Mac& mac() const { return mac_; }
  // Its sender's address is 0.0.0.0, so it changes nobody's ARP cache. It may be lost.
  void broadcast(bool is_request, Ipv4 target) const;
  // The next packet that has arrived from another machine.
  std::optional<ArpPacket> receive() const;

 private:
  ArpSocket(io::Fd socket, int link, Mac mac) : socket_(std::move(socket)), link_(link), mac_(mac) {}

  io::Fd socket_;
  int link_;
  Mac mac_;
};

}  // namespace shoal::network

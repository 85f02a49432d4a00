// Keeps track of the host's own addresses, and of the ranges that it has routes to. Every call blocks.
#pragma once

#include "base/time.hpp"
#include "model/objects/network_info.hpp"
#include "network/linux/kernel/netlink.hpp"

namespace shoal::network {

class HostNetworkMonitor {
 public:
  // Has no keys. It reads the kernel's tables only if they have changed, and gives the last reading if that fails.
  const NetworkInfo& survey();

 private:
  Result<> read();

  std::optional<netlink::Socket> news_;
  bool is_stale_ = true;
  Instant next_reading_;
  NetworkInfo network_info_;
};

}  // namespace shoal::network

// Keeps track of the host's own addresses, and of the ranges that it has routes to. Every call blocks.
#pragma once

#include "base/time.hpp"
#include "model/objects/network_info.hpp"
#include "network/linux/kernel/netlink.hpp"

namespace shoal::network {

class HostNetworkMonitor {
 public:
  // The result has no keys. The kernel's tables are read only after a change; if that fails, the last result is
  // returned.
  const NetworkInfo& current();

 private:
  Result<> read();

  std::optional<netlink::Socket> notifications_;
  bool is_stale_ = true;
  Instant next_read_;
  NetworkInfo network_info_;
};

}  // namespace shoal::network

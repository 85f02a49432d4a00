// The allocator's index: which overlay addresses are in use across the cluster, and in what order the free ones were
// released. The order lets the allocator delay reusing an address that peers may still have cached.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/address.hpp"

namespace shoal {

class IpamIndex {
 public:
  // Holds are counted, so the changes of one batch may be entered in any order.
  void hold(Ipv4 address);
  void release(Ipv4 address);
  // Marks a free address as just released.
  void touch(Ipv4 address);

  bool is_held(Ipv4 address) const { return ref_counts_.contains(address); }
  // Whether the address is free, and is not among the recently released ones.
  bool is_untouched(Ipv4 address) const { return !ref_counts_.contains(address) && !sequence_of_.contains(address); }
  // The recently released addresses, the one that has been free longest first.
  std::vector<Ipv4> released() const;

 private:
  void forget(Ipv4 address);

  std::map<Ipv4, int> ref_counts_;
  std::map<std::uint64_t, Ipv4> released_;  // By sequence number.
  std::map<Ipv4, std::uint64_t> sequence_of_;
  std::uint64_t last_sequence_ = 0;
};

}  // namespace shoal

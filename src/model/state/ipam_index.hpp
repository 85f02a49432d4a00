// The allocator's index: which overlay addresses are in use across the cluster, and in what order the free ones were
// released. The order lets the allocator delay reusing an address that peers may still have cached.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "base/address.hpp"
#include "model/state/range_set.hpp"

namespace shoal {

class IpamIndex {
 public:
  // Holds are counted, so the changes of one batch may be entered in any order.
  void hold(Ipv4 address);
  void release(Ipv4 address);
  // Marks a free address as just released.
  void touch(Ipv4 address);

  bool is_held(Ipv4 address) const { return ref_counts_.contains(address); }
  // The lowest address of `range`, from `first` on, that is free and is not among the recently released ones.
  std::optional<Ipv4> next_untouched(Cidr range, Ipv4 first) const;
  // The recently released addresses of these ranges, the one that has been free longest first.
  std::vector<Ipv4> released(const std::vector<Cidr>& ranges) const;

 private:
  void forget(Ipv4 address);

  std::map<Ipv4, int> ref_counts_;
  std::map<std::uint64_t, Ipv4> released_;  // By sequence number.
  std::map<Ipv4, std::uint64_t> sequence_of_;
  RangeSet touched_;  // The addresses that are held or recently released.
  std::uint64_t last_sequence_ = 0;
};

}  // namespace shoal

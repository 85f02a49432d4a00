// Which overlay addresses have a holder, in the whole cluster, and in what order the others were given up.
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
  // Notes that it has been in use just now.
  void touch(Ipv4 address);

  bool is_held(Ipv4 address) const { return holders_.contains(address); }
  // Whether it has no holder, and has had none for as long as the book remembers.
  bool is_untouched(Ipv4 address) const { return !holders_.contains(address) && !turn_of_.contains(address); }
  // The addresses that had a holder and have none now, the longest free first.
  std::vector<Ipv4> released() const;

 private:
  void forget(Ipv4 address);

  std::map<Ipv4, int> holders_;
  std::map<std::uint64_t, Ipv4> released_;  // By turn.
  std::map<Ipv4, std::uint64_t> turn_of_;
  std::uint64_t turns_ = 0;
};

}  // namespace shoal

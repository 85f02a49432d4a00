// Finds the largest packet that a path carries, by what arrives: it needs no ICMP, which black holes do not send. Pure.
//
// Each round sends padded probes and then a small one. Only if that is answered do the missing ones count as too large.
#pragma once

#include <cstdint>
#include <vector>

#include "base/time.hpp"

namespace shoal::network {

class PmtuProber {
 public:
  static constexpr std::uint32_t floor = 576;

  // Until the first search ends, the path is taken to carry `presumed`.
  explicit PmtuProber(std::uint32_t presumed = 1500) : mtu_(presumed), ceiling_(presumed) {}

  std::uint32_t mtu() const { return mtu_; }
  // Nothing larger is of use, so it is not tried.
  void limit(std::uint32_t ceiling);

  bool is_due(Instant now) const { return now >= next_search_; }
  // The sizes to send now, which are none if the last round has settled it.
  std::vector<std::uint32_t> next_round(Instant now, Duration rest);
  // A probe that was sent at `asked` has been answered. A small one has size 0.
  void note_answer(std::uint32_t size, Instant asked);

 private:
  bool conclude_round();

  std::uint32_t mtu_;
  std::uint32_t ceiling_;
  Instant next_search_;

  std::vector<std::uint32_t> round_;  // Ascending. Empty between searches.
  Instant search_began_;
  Instant round_began_;
  bool is_round_over_ = false;
  std::uint32_t passed_ = floor;  // The largest size to have passed in this search.
  int confirmations_ = 0;         // The rounds in which one byte more was lost.
};

}  // namespace shoal::network

// Path MTU discovery by probing, as in RFC 8899. It needs no ICMP, so it also works across black holes. Pure.
//
// Each round sends up to eight padded pings and then a small one. Only if the small one is answered do the unanswered
// sizes count as too large. The next round divides the gap between the largest size that passed and the smallest that
// did not. The search ends at the ceiling, or when one byte more has been lost in three rounds.
#pragma once

#include <cstdint>
#include <vector>

#include "base/time.hpp"

namespace shoal::network {

class PmtuProber {
 public:
  static constexpr std::uint32_t min_mtu = 576;

  // Until the first search ends, the path is taken to carry `initial_mtu`.
  explicit PmtuProber(std::uint32_t initial_mtu = 1500) : mtu_(initial_mtu), ceiling_(initial_mtu) {}

  std::uint32_t mtu() const { return mtu_; }
  // Sizes above the ceiling are not probed.
  void set_ceiling(std::uint32_t ceiling);

  bool is_due(Instant now) const { return now >= next_search_; }
  // The sizes to send now. Empty if the last round ended the search.
  std::vector<std::uint32_t> next_round(Instant now, Duration search_interval);
  // A probe that was sent at `sent_at` has been answered. A small one has size 0.
  void on_pong(std::uint32_t size, Instant sent_at);

 private:
  bool finish_round();

  std::uint32_t mtu_;
  std::uint32_t ceiling_;
  Instant next_search_;

  std::vector<std::uint32_t> round_;  // Ascending. Empty between searches.
  Instant search_began_;
  Instant round_began_;
  bool is_round_over_ = false;
  std::uint32_t largest_acked_ = min_mtu;  // The largest size to have passed in this search.
  int confirmations_ = 0;                  // The rounds in which one byte more was lost.
};

}  // namespace shoal::network

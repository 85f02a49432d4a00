#include "network/paths/pmtu_prober.hpp"

#include <algorithm>

namespace shoal::network {
namespace {

constexpr std::uint32_t sizes_per_round = 8;
constexpr int confirmations_needed = 3;  // So that a chance loss is not taken for the limit.

// Evenly spaced above `low`, up to and with `high`.
std::vector<std::uint32_t> sizes_between(std::uint32_t low, std::uint32_t high) {
  const std::uint32_t count = std::min(sizes_per_round, high - low);
  std::vector<std::uint32_t> sizes;
  for (std::uint32_t i = 1; i <= count; ++i) sizes.push_back(low + ((high - low) * i / count));
  return sizes;
}

}  // namespace

void PmtuProber::limit(std::uint32_t ceiling) {
  ceiling = std::max(ceiling, floor);
  if (ceiling == ceiling_) return;
  ceiling_ = ceiling;
  mtu_ = std::min(mtu_, ceiling);
  round_.clear();
  next_search_ = {};
}

std::vector<std::uint32_t> PmtuProber::next_round(Instant now, Duration rest) {
  if (round_.empty()) {
    // Most searches only find that nothing has changed.
    round_ = mtu_ < ceiling_ ? std::vector{mtu_, mtu_ + 1} : std::vector{ceiling_};
    search_began_ = round_began_ = now;
    passed_ = floor;
    confirmations_ = 0;
  } else if (is_round_over_) {
    round_began_ = now;
    if (conclude_round()) {
      mtu_ = passed_;
      round_.clear();
      next_search_ = now + rest;
    }
  }
  is_round_over_ = false;
  return round_;
}

// Plans the next round, unless the search is over.
bool PmtuProber::conclude_round() {
  if (passed_ >= ceiling_) return true;
  const auto lost = std::ranges::upper_bound(round_, passed_);
  const bool is_at_the_edge = lost != round_.end() && *lost == passed_ + 1;
  confirmations_ = is_at_the_edge ? confirmations_ + 1 : 0;
  round_ = sizes_between(passed_, lost != round_.end() ? *lost : ceiling_);
  return confirmations_ == confirmations_needed;
}

void PmtuProber::note_answer(std::uint32_t size, Instant asked) {
  if (asked >= search_began_) passed_ = std::clamp(size, std::min(passed_, ceiling_), ceiling_);
  if (size == 0 && asked >= round_began_) is_round_over_ = true;
}

}  // namespace shoal::network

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

void PmtuProber::set_ceiling(std::uint32_t ceiling) {
  ceiling = std::max(ceiling, min_mtu);
  if (ceiling == ceiling_) return;
  ceiling_ = ceiling;
  mtu_ = std::min(mtu_, ceiling);
  round_.clear();
  next_search_ = {};
}

std::vector<std::uint32_t> PmtuProber::next_round(Instant now, Duration search_interval) {
  if (round_.empty()) {
    // The MTU seldom changes, so first try the known size and one byte more.
    round_ = mtu_ < ceiling_ ? std::vector{mtu_, mtu_ + 1} : std::vector{ceiling_};
    search_began_ = round_began_ = now;
    largest_acked_ = min_mtu;
    confirmations_ = 0;
  } else if (is_round_over_) {
    round_began_ = now;
    if (finish_round()) {
      mtu_ = largest_acked_;
      round_.clear();
      next_search_ = now + search_interval;
    }
  }
  is_round_over_ = false;
  return round_;
}

// Plans the next round, and returns whether the search is over.
bool PmtuProber::finish_round() {
  if (largest_acked_ >= ceiling_) return true;
  const auto lost = std::ranges::upper_bound(round_, largest_acked_);
  const bool is_at_limit = lost != round_.end() && *lost == largest_acked_ + 1;
  confirmations_ = is_at_limit ? confirmations_ + 1 : 0;
  round_ = sizes_between(largest_acked_, lost != round_.end() ? *lost : ceiling_);
  return confirmations_ == confirmations_needed;
}

void PmtuProber::on_pong(std::uint32_t size, Instant sent_at) {
  if (sent_at >= search_began_) largest_acked_ = std::clamp(size, std::min(largest_acked_, ceiling_), ceiling_);
  if (size == 0 && sent_at >= round_began_) is_round_over_ = true;
}

}  // namespace shoal::network

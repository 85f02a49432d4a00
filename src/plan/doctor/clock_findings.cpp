#include "plan/doctor/clock_findings.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace shoal::plan {
namespace {

constexpr Duration max_clock_skew = 1min;
// Nodes are not trusted, and the difference of two skews must not overflow.
constexpr Duration max_believed_skew = std::chrono::years{100};

std::string describe_skew(Duration skew) {
  namespace chrono = std::chrono;
  const Duration size = chrono::abs(skew);
  const std::string_view direction = skew > 0s ? "ahead of" : "behind";
  if (size >= 48h) return fmt::format("{} days {}", chrono::round<chrono::days>(size).count(), direction);
  if (size >= 2h) return fmt::format("{} hours {}", chrono::round<chrono::hours>(size).count(), direction);
  if (size >= 2min) return fmt::format("{} minutes {}", chrono::round<chrono::minutes>(size).count(), direction);
  return fmt::format("{} seconds {}", chrono::round<chrono::seconds>(size).count(), direction);
}

std::optional<Finding> compare_clock(std::string hostname, Duration skew, std::string_view reference) {
  if (std::chrono::abs(skew) <= max_clock_skew) return std::nullopt;
  return Finding{std::move(hostname), "clock", fmt::format("it is {} that of {}", describe_skew(skew), reference),
                 "correct the clock that is wrong, as with `timedatectl set-ntp true`; nothing has to be restarted"};
}

}  // namespace

Findings examine_clocks(std::vector<NodeClock> clocks) {
  if (clocks.empty()) return {};
  for (NodeClock& clock : clocks) clock.skew = std::clamp(clock.skew, -max_believed_skew, max_believed_skew);
  std::ranges::sort(clocks, {}, &NodeClock::skew);
  // Of two middle clocks, the one nearer to the leader's counts as right.
  const NodeClock& lower = clocks[(clocks.size() - 1) / 2];
  const NodeClock& upper = clocks[clocks.size() / 2];
  const NodeClock& median = std::chrono::abs(lower.skew) <= std::chrono::abs(upper.skew) ? lower : upper;
  Findings findings;
  for (const NodeClock& clock : clocks) {
    if (auto finding = compare_clock(clock.hostname, clock.skew - median.skew, median.hostname))
      findings.push_back(std::move(*finding));
  }
  return findings;
}

std::optional<Finding> examine_own_clock(Duration skew) { return compare_clock({}, skew, "the leader"); }

}  // namespace shoal::plan

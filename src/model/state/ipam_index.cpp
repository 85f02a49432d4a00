#include "model/state/ipam_index.hpp"

#include <algorithm>

namespace shoal {
namespace {
// A released address counts as never used once this many others have been released after it.
constexpr std::size_t max_remembered_releases = 16'384;
}  // namespace

void IpamIndex::hold(Ipv4 address) {
  ++ref_counts_[address];
  touched_.insert(address.bits, address.bits);
  forget(address);
}

void IpamIndex::release(Ipv4 address) {
  if (--ref_counts_.at(address) > 0) return;
  ref_counts_.erase(address);
  released_.emplace(++last_sequence_, address);
  sequence_of_.emplace(address, last_sequence_);
  if (released_.size() <= max_remembered_releases) return;
  const Ipv4 oldest = released_.begin()->second;
  forget(oldest);
  touched_.erase(oldest.bits, oldest.bits);
}

void IpamIndex::touch(Ipv4 address) {
  hold(address);
  release(address);
}

std::optional<Ipv4> IpamIndex::next_untouched(Cidr range, Ipv4 first) const {
  const std::uint64_t bits = touched_.next_free(first.bits);
  if (bits > range.last().bits) return std::nullopt;
  return Ipv4{static_cast<std::uint32_t>(bits)};
}

std::vector<Ipv4> IpamIndex::released(const std::vector<Cidr>& ranges) const {
  std::vector<std::pair<std::uint64_t, Ipv4>> found;
  for (const Cidr range : ranges) {
    const auto end = sequence_of_.upper_bound(range.last());
    for (auto at = sequence_of_.lower_bound(range.first()); at != end; ++at) found.emplace_back(at->second, at->first);
  }
  std::ranges::sort(found);
  std::vector<Ipv4> addresses;
  addresses.reserve(found.size());
  for (const auto& [sequence, address] : found) addresses.push_back(address);
  return addresses;
}

void IpamIndex::forget(Ipv4 address) {
  if (const auto entry = sequence_of_.extract(address)) released_.erase(entry.mapped());
}

}  // namespace shoal

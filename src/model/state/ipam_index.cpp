#include "model/state/ipam_index.hpp"

namespace shoal {
namespace {
// A released address counts as never used once this many others have been released after it.
constexpr std::size_t max_remembered_releases = 16'384;
}  // namespace

void IpamIndex::hold(Ipv4 address) {
  ++ref_counts_[address];
  forget(address);
}

void IpamIndex::release(Ipv4 address) {
  if (--ref_counts_.at(address) > 0) return;
  ref_counts_.erase(address);
  released_.emplace(++last_sequence_, address);
  sequence_of_.emplace(address, last_sequence_);
  if (released_.size() > max_remembered_releases) forget(released_.begin()->second);
}

void IpamIndex::touch(Ipv4 address) {
  hold(address);
  release(address);
}

std::vector<Ipv4> IpamIndex::released() const {
  std::vector<Ipv4> addresses;
  addresses.reserve(released_.size());
  for (const auto& [sequence, address] : released_) addresses.push_back(address);
  return addresses;
}

void IpamIndex::forget(Ipv4 address) {
  if (const auto entry = sequence_of_.extract(address)) released_.erase(entry.mapped());
}

}  // namespace shoal

#include "model/state/ipam_index.hpp"

namespace shoal {
namespace {
// An address that this many others have followed is as good as new.
constexpr std::size_t remembered_releases = 16'384;
}  // namespace

void IpamIndex::hold(Ipv4 address) {
  ++holders_[address];
  forget(address);
}

void IpamIndex::release(Ipv4 address) {
  if (--holders_.at(address) > 0) return;
  holders_.erase(address);
  released_.emplace(++turns_, address);
  turn_of_.emplace(address, turns_);
  if (released_.size() > remembered_releases) forget(released_.begin()->second);
}

void IpamIndex::touch(Ipv4 address) {
  hold(address);
  release(address);
}

std::vector<Ipv4> IpamIndex::released() const {
  std::vector<Ipv4> addresses;
  addresses.reserve(released_.size());
  for (const auto& [turn, address] : released_) addresses.push_back(address);
  return addresses;
}

void IpamIndex::forget(Ipv4 address) {
  if (const auto entry = turn_of_.extract(address)) released_.erase(entry.mapped());
}

}  // namespace shoal

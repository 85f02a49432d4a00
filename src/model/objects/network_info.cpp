#include "model/objects/network_info.hpp"

#include <algorithm>

#include "base/codec.hpp"

namespace shoal {
namespace {

constexpr std::size_t max_reported_addresses = 16;
constexpr std::size_t max_relay_certificate_size = 2048;
constexpr std::size_t max_reported_ranges = 1024;
// A route with a prefix this short acts as a default route, and does not mean that its range is in use.
constexpr int catch_all_prefix = 8;

constexpr std::array unroutable{Cidr{Ipv4::of(0, 0, 0, 0), 8}, Cidr{Ipv4::of(127, 0, 0, 0), 8},
                                Cidr{Ipv4::of(169, 254, 0, 0), 16}, Cidr{Ipv4::of(224, 0, 0, 0), 3}};
constexpr std::array private_ranges{Cidr{Ipv4::of(10, 0, 0, 0), 8}, Cidr{Ipv4::of(100, 64, 0, 0), 10},
                                    Cidr{Ipv4::of(172, 16, 0, 0), 12}, Cidr{Ipv4::of(192, 168, 0, 0), 16}};

}  // namespace

NetworkInfo sanitize_network_info(NetworkInfo network_info) {
  std::erase_if(network_info.addresses, [](Ipv4 address) { return !is_routable(address); });
  network_info.addresses.resize(std::min(network_info.addresses.size(), max_reported_addresses));

  std::erase_if(network_info.ranges,
                [](Cidr range) { return range.prefix <= catch_all_prefix || !is_routable(range.address); });
  network_info.ranges = outermost(std::move(network_info.ranges));
  if (network_info.ranges.size() > max_reported_ranges) {
    // Overlays are nearly always private, and a wide range is more likely to meet one.
    std::ranges::sort(network_info.ranges, {},
                      [](Cidr range) { return std::tuple{!is_private(range.address), range.prefix, range.address}; });
    network_info.ranges.resize(max_reported_ranges);
  }

  for (Bytes* key : {&network_info.probe_key, &network_info.wireguard_key}) {
    if (key->data.size() != public_key_size) *key = {};
  }
  if (network_info.relay_certificate.size() > max_relay_certificate_size) network_info.relay_certificate.clear();
  return network_info;
}

bool is_routable(Ipv4 address) {
  return std::ranges::none_of(unroutable, [address](Cidr range) { return range.contains(address); });
}

bool is_private(Ipv4 address) {
  return std::ranges::any_of(private_ranges, [address](Cidr range) { return range.contains(address); });
}

std::vector<Cidr> outermost(std::vector<Cidr> ranges) {
  for (Cidr& range : ranges) range = range.subnet();
  std::ranges::sort(ranges);
  std::vector<Cidr> kept;
  for (const Cidr range : ranges) {  // A range sorts just ahead of those inside it.
    if (kept.empty() || !kept.back().overlaps(range)) kept.push_back(range);
  }
  return kept;
}

Fields<NetworkInfo> NetworkInfo::fields() {
  return {
      field<&NetworkInfo::addresses>("Addresses"),     field<&NetworkInfo::ranges>("Ranges"),
      field<&NetworkInfo::probe_key>("ProbeKey"),      field<&NetworkInfo::wireguard_key>("WireGuardKey"),
      field<&NetworkInfo::is_relay_node>("RelayNode"), field<&NetworkInfo::relay_certificate>("RelayCertificate"),
  };
}

}  // namespace shoal

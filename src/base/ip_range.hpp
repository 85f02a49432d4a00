// A range of IPv4 or IPv6 addresses. One address is a range with the longest prefix.
#pragma once

#include <array>
#include <optional>

#include "base/address.hpp"

namespace shoal {

struct IpRange {
  bool is_ipv6 = false;
  std::array<std::uint8_t, 16> bytes{};  // An IPv4 address takes the first four. The bits after the prefix are zero.
  int prefix = 0;

  // Takes "10.0.0.0/8", "127.0.0.1", "2001:db8::/32" and "[::1]". An IPv4-mapped address becomes an IPv4 one.
  [[nodiscard]] static Result<IpRange> parse(std::string_view text);
  static IpRange of(Ipv4 address);

  bool contains(const IpRange& other) const;
  bool overlaps(const IpRange& other) const { return contains(other) || other.contains(*this); }
  bool is_one_address() const { return prefix == (is_ipv6 ? 128 : 32); }
  std::optional<Cidr> as_ipv4() const;

  auto operator<=>(const IpRange&) const = default;
};

// One address is written without a prefix length.
std::string to_string(const IpRange& range);

}  // namespace shoal

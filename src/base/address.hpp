// IPv4 addresses, ranges and "host:port" pairs, as values.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/printable.hpp"

namespace shoal {

struct Ipv4 {
  std::uint32_t bits = 0;  // In host byte order.

  static constexpr Ipv4 of(std::uint32_t a, std::uint32_t b, std::uint32_t c, std::uint32_t d) {
    return {a << 24 | b << 16 | c << 8 | d};
  }
  [[nodiscard]] static Result<Ipv4> parse(std::string_view text);

  constexpr bool is_loopback() const { return bits >> 24 == 127; }
  constexpr Ipv4 operator+(std::uint32_t offset) const { return {bits + offset}; }
  auto operator<=>(const Ipv4&) const = default;
};

// An address with a prefix length: a subnet such as 10.0.1.0/24, or a host in one such as 10.0.1.7/24.
struct Cidr {
  Ipv4 address;
  int prefix = 32;

  [[nodiscard]] static Result<Cidr> parse(std::string_view text);

  constexpr std::uint64_t size() const { return std::uint64_t{1} << (32 - prefix); }
  constexpr Ipv4 first() const { return {address.bits & ~static_cast<std::uint32_t>(size() - 1)}; }
  constexpr Ipv4 last() const { return {address.bits | static_cast<std::uint32_t>(size() - 1)}; }
  constexpr Cidr subnet() const { return {first(), prefix}; }
  constexpr bool contains(Ipv4 other) const { return first() <= other && other <= last(); }
  constexpr bool overlaps(Cidr other) const { return first() <= other.last() && other.first() <= last(); }
  auto operator<=>(const Cidr&) const = default;
};

// A host (a name, an interface or an address of either family) and a port. Port 0 means that none was given.
struct HostPort {
  std::string host;
  std::uint16_t port = 0;

  // Takes "host", "host:port", ":port", "[v6]" and "[v6]:port".
  [[nodiscard]] static Result<HostPort> parse(std::string_view text);

  auto operator<=>(const HostPort&) const = default;
};

std::string to_string(Ipv4 address);
std::string to_string(Cidr range);
std::string to_string(const HostPort& where);

}  // namespace shoal

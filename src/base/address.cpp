#include "base/address.hpp"

#include "base/text.hpp"

namespace shoal {

Result<Ipv4> Ipv4::parse(std::string_view text) {
  const auto parts = split(text, '.');
  Ipv4 address;
  for (const std::string_view part : parts) {
    const auto octet = parse_integer<std::uint8_t>(part);
    const bool looks_octal = part.size() > 1 && part.front() == '0';
    if (parts.size() != 4 || !octet || looks_octal) {
      return fail(ErrorKind::invalid, "\"{}\" is not an IPv4 address such as 10.0.1.7", text);
    }
    address.bits = address.bits << 8 | *octet;
  }
  return address;
}

Result<Cidr> Cidr::parse(std::string_view text) {
  const auto [host, length] = cut(text, '/');
  const auto address = Ipv4::parse(host);
  const auto prefix = parse_integer<std::uint8_t>(length.value_or(""));
  if (!address || !prefix || *prefix > 32) {
    return fail(ErrorKind::invalid, "\"{}\" is not an IPv4 range such as 10.0.1.0/24", text);
  }
  return Cidr{*address, *prefix};
}

Result<HostPort> HostPort::parse(std::string_view text) {
  const auto malformed = [text] {
    return fail(ErrorKind::invalid, "\"{}\" is not an address such as 192.0.2.1:2377", text);
  };
  Cut parts = cut(text, ':');
  if (text.starts_with('[')) {
    const auto [inside, rest] = cut(text.substr(1), ']');
    if (!rest || !cut(*rest, ':').before.empty()) return malformed();
    parts = {inside, cut(*rest, ':').after};
  }
  const auto port = parse_integer<std::uint16_t>(parts.after.value_or("0"));
  if (!port) return malformed();
  return HostPort{std::string{parts.before}, *port};
}

std::string to_string(Ipv4 address) {
  const std::uint32_t bits = address.bits;
  return fmt::format("{}.{}.{}.{}", bits >> 24, bits >> 16 & 255, bits >> 8 & 255, bits & 255);
}

std::string to_string(Cidr range) { return fmt::format("{}/{}", range.address, range.prefix); }

std::string to_string(const HostPort& where) {
  if (where.host.contains(':')) return fmt::format("[{}]:{}", where.host, where.port);
  return fmt::format("{}:{}", where.host, where.port);
}

}  // namespace shoal

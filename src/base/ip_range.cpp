#include "base/ip_range.hpp"

#include <algorithm>
#include <boost/url/ipv6_address.hpp>

#include "base/text.hpp"

namespace shoal {
namespace {

IpRange with_prefix(IpRange range, int prefix) {
  range.prefix = prefix;
  for (std::uint8_t& byte : range.bytes) {
    byte &= static_cast<std::uint8_t>(0xff00 >> std::clamp(prefix, 0, 8));
    prefix -= 8;
  }
  return range;
}

IpRange unmapped(const IpRange& range) {
  constexpr IpRange mapped{true, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}, 96};
  if (!mapped.contains(range)) return range;
  return {false, {range.bytes[12], range.bytes[13], range.bytes[14], range.bytes[15]}, range.prefix - mapped.prefix};
}

std::optional<IpRange> parse_ip_address(std::string_view text) {
  if (const auto ipv4 = Ipv4::parse(text)) return IpRange::of(*ipv4);
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  const auto ipv6 = boost::urls::parse_ipv6_address(text);
  return ipv6 ? std::optional{IpRange{true, ipv6->to_bytes(), 128}} : std::nullopt;
}

}  // namespace

Result<IpRange> IpRange::parse(std::string_view text) {
  const auto [host, length] = cut(text, '/');
  const auto address = parse_ip_address(host);
  const std::optional<int> prefix = length ? parse_integer<int>(*length) : address.value_or(IpRange{}).prefix;
  if (!address || !prefix || *prefix < 0 || *prefix > address->prefix)
    return fail(ErrorKind::invalid, "\"{}\" is not an IP address or a range", text);
  return unmapped(with_prefix(*address, *prefix));
}

IpRange IpRange::of(Ipv4 address) {
  const auto octet = [address](int shift) { return static_cast<std::uint8_t>(address.bits >> shift); };
  return {false, {octet(24), octet(16), octet(8), octet(0)}, 32};
}

bool IpRange::contains(const IpRange& other) const {
  return prefix <= other.prefix && with_prefix(other, prefix) == *this;
}

std::optional<Cidr> IpRange::as_ipv4() const {
  if (is_ipv6) return std::nullopt;
  return Cidr{Ipv4::of(bytes[0], bytes[1], bytes[2], bytes[3]), prefix};
}

std::string to_string(const IpRange& range) {
  const std::string address =
      range.is_ipv6 ? boost::urls::ipv6_address{range.bytes}.to_string() : to_string(range.as_ipv4()->address);
  return range.is_one_address() ? address : fmt::format("{}/{}", address, range.prefix);
}

}  // namespace shoal

#include "network/paths/probe.hpp"

#include <algorithm>

#include "network/paths/keys.hpp"

namespace shoal::network {
namespace {

constexpr std::size_t header_size = 30;  // The tag follows it, and padding follows that.
constexpr std::size_t ip_and_udp_size = 28;

constexpr unsigned pong_flag = 1;
constexpr unsigned tunnel_flag = 2;
constexpr unsigned accepted_flag = 4;

template <std::unsigned_integral T>
void put(std::string& out, T value) {
  for (std::size_t left = sizeof value; left > 0; --left) out += static_cast<char>(value >> (8 * (left - 1)));
}

template <std::unsigned_integral T>
T take(std::string_view& in) {
  T value = 0;
  for (const char byte : in.substr(0, sizeof value))
    value = static_cast<T>(value << 8 | static_cast<std::uint8_t>(byte));
  in.remove_prefix(sizeof value);
  return value;
}

std::size_t length_of(const PathProbe& probe) {
  const std::size_t padded = probe.is_pong ? 0 : probe.size;
  return std::max(padded, ip_and_udp_size + header_size + tag_size) - ip_and_udp_size;
}

}  // namespace

std::string write_probe(const PathProbe& probe, const Bytes& secret) {
  std::string out;
  put(out, probe_magic);
  put<std::uint8_t>(out, (probe.is_pong ? pong_flag : 0) | (probe.wants_tunnel ? tunnel_flag : 0) |
                             (probe.is_accepted ? accepted_flag : 0));
  put(out, std::to_underlying(probe.candidate.transport));
  put(out, probe.from);
  put(out, probe.to);
  put(out, probe.candidate.address.bits);
  put(out, probe.candidate.port);
  put(out, probe.size);
  put(out, probe.timestamp);
  put(out, probe.seen_as.bits);
  out += tag_of(out, secret);
  out.resize(length_of(probe));
  return out;
}

std::optional<PathProbe> read_probe(std::string_view datagram) {
  std::string_view in = datagram;
  if (in.size() < header_size + tag_size || take<std::uint32_t>(in) != probe_magic) return std::nullopt;
  PathProbe probe;
  const unsigned flags = take<std::uint8_t>(in);
  probe.is_pong = (flags & pong_flag) != 0;
  probe.wants_tunnel = (flags & tunnel_flag) != 0;
  probe.is_accepted = (flags & accepted_flag) != 0;
  probe.candidate.transport = ProbeTransport{take<std::uint8_t>(in)};
  probe.from = take<NodeNumber>(in);
  probe.to = take<NodeNumber>(in);
  probe.candidate.address = {take<std::uint32_t>(in)};
  probe.candidate.port = take<std::uint16_t>(in);
  probe.size = take<std::uint16_t>(in);
  probe.timestamp = take<std::uint64_t>(in);
  probe.seen_as = {take<std::uint32_t>(in)};
  if (probe.candidate.transport > ProbeTransport::hub || datagram.size() < length_of(probe)) return std::nullopt;
  return probe;
}

bool is_authentic(std::string_view datagram, const Bytes& secret) {
  return datagram.size() > header_size &&
         has_tag(datagram.substr(0, header_size), datagram.substr(header_size, tag_size), secret);
}

}  // namespace shoal::network

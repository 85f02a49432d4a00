#include "network/dns/message.hpp"

#include <algorithm>
#include <bit>

#include "base/text.hpp"

namespace shoal::network::dns {
namespace {

constexpr std::size_t header_size = 12;
constexpr std::size_t max_label_size = 63;
constexpr std::size_t max_name_size = 255;
constexpr std::size_t edns_record_size = 11;
constexpr std::uint16_t plain_datagram_size = 512;
constexpr std::uint16_t max_datagram_size = 4096;
constexpr std::uint16_t max_message_size = 65535;

constexpr std::uint16_t reply_flag = 0x8000;
constexpr std::uint16_t opcode_mask = 0x7800;
constexpr std::uint16_t authoritative_flag = 0x0400;
constexpr std::uint16_t truncated_flag = 0x0200;
constexpr std::uint16_t recursion_desired_flag = 0x0100;
constexpr std::uint16_t recursion_available_flag = 0x0080;
constexpr std::uint16_t code_mask = 0x000f;

constexpr std::uint16_t internet_class = 1;
constexpr std::uint16_t question_name_pointer = 0xc000 | header_size;
constexpr std::uint32_t ttl_seconds = 600;  // The same as in Docker's resolver.

struct Header {
  std::uint16_t id = 0;
  std::uint16_t flags = 0;
  std::uint16_t questions = 0;
  std::uint16_t answers = 0;
  std::uint16_t authorities = 0;
  std::uint16_t additional = 0;
};

std::uint16_t read16(std::string_view bytes, std::size_t at) {
  return static_cast<std::uint8_t>(bytes[at]) << 8 | static_cast<std::uint8_t>(bytes[at + 1]);
}

std::string bytes16(std::size_t value) { return {static_cast<char>(value >> 8), static_cast<char>(value)}; }
std::string bytes32(std::uint32_t value) { return bytes16(value >> 16) + bytes16(value); }

std::optional<Header> read_header(std::string_view message) {
  if (message.size() < header_size) return std::nullopt;
  return Header{read16(message, 0), read16(message, 2), read16(message, 4),
                read16(message, 6), read16(message, 8), read16(message, 10)};
}

std::string encode(const Header& header) {
  return bytes16(header.id) + bytes16(header.flags) + bytes16(header.questions) + bytes16(header.answers) +
         bytes16(header.authorities) + bytes16(header.additional);
}

// Takes a name off the front of `rest`. The first name of a message has nothing to point back to, so a compression
// pointer is refused like any other length that is too large.
std::optional<std::vector<std::string_view>> take_labels(std::string_view& rest) {
  std::vector<std::string_view> labels;
  for (std::size_t at = 0; at < std::min(rest.size(), max_name_size);) {
    const std::size_t length = static_cast<std::uint8_t>(rest[at++]);
    if (length == 0) {
      rest.remove_prefix(at);
      return labels;
    }
    if (length > max_label_size) break;
    labels.push_back(rest.substr(at, length));
    at += length;
  }
  return std::nullopt;
}

// Returns nothing if the name has an empty label or is too long for DNS.
std::optional<std::string> encode_name(std::string_view name) {
  std::string encoded;
  for (const std::string_view label : split(name, '.')) {
    if (label.empty() || label.size() > max_label_size) return std::nullopt;
    encoded.append(1, static_cast<char>(label.size())).append(label);
  }
  if (encoded.size() >= max_name_size) return std::nullopt;
  return encoded + '\0';
}

std::optional<std::uint16_t> read_edns_size(const Header& header, std::string_view rest) {
  if (header.answers != 0 || header.authorities != 0 || header.additional == 0) return std::nullopt;
  if (rest.size() < edns_record_size || rest[0] != '\0' || Type{read16(rest, 1)} != Type::opt) return std::nullopt;
  return read16(rest, 3);
}

std::string edns_record() {
  return '\0' + bytes16(std::to_underlying(Type::opt)) + bytes16(max_datagram_size) + bytes32(0) + bytes16(0);
}

std::string encode_record(Type type, const std::string& data) {
  return bytes16(question_name_pointer) + bytes16(std::to_underlying(type)) + bytes16(internet_class) +
         bytes32(ttl_seconds) + bytes16(data.size()) + data;
}

std::vector<std::string> encode_records(const Answer& answer) {
  std::vector<std::string> all;
  all.reserve(answer.addresses.size());
  for (const Ipv4 address : answer.addresses) all.push_back(encode_record(Type::a, bytes32(address.bits)));
  if (const auto host = encode_name(answer.host)) all.push_back(encode_record(Type::ptr, *host));
  return all;
}

std::size_t max_reply_size(const Query& query, Transport transport) {
  if (transport == Transport::tcp) return max_message_size;
  return std::clamp(query.edns_size.value_or(0), plain_datagram_size, max_datagram_size);
}

}  // namespace

std::optional<Query> parse_query(std::string_view message) {
  const auto header = read_header(message);
  if (!header || (header->flags & (reply_flag | opcode_mask)) != 0 || header->questions != 1) return std::nullopt;
  std::string_view rest = message.substr(header_size);
  const auto labels = take_labels(rest);
  constexpr std::size_t type_and_class = 4;
  if (!labels || rest.size() < type_and_class) return std::nullopt;

  const bool is_ordinary = read16(rest, 2) == internet_class &&
                           std::ranges::none_of(*labels, [](std::string_view label) { return label.contains('.'); });
  const Type type{read16(rest, 0)};
  rest.remove_prefix(type_and_class);
  return Query{.id = header->id,
               .wants_recursion = (header->flags & recursion_desired_flag) != 0,
               .name = is_ordinary ? to_lower(join(*labels, ".")) : "",
               .type = type,
               .question = std::string{message.substr(header_size, message.size() - header_size - rest.size())},
               .edns_size = read_edns_size(*header, rest)};
}

std::string encode_reply(const Query& query, const Answer& answer, Transport transport) {
  Header header{.id = query.id, .flags = reply_flag | recursion_available_flag, .questions = 1};
  header.flags |= std::to_underlying(answer.code);
  if (query.wants_recursion) header.flags |= recursion_desired_flag;
  if (answer.code == Code::success || answer.code == Code::no_such_name) header.flags |= authoritative_flag;
  header.additional = query.edns_size ? 1 : 0;

  const std::string additional = query.edns_size ? edns_record() : "";
  const std::size_t room = max_reply_size(query, transport) - header_size - additional.size();
  std::string body = query.question;
  for (const std::string& next : encode_records(answer)) {
    if (body.size() + next.size() > room) {
      header.flags |= truncated_flag;
      break;
    }
    body += next;
    ++header.answers;
  }
  return encode(header) + body + additional;
}

std::optional<std::string> encode_format_error(std::string_view message) {
  const auto header = read_header(message);
  if (!header || (header->flags & reply_flag) != 0) return std::nullopt;
  const std::uint16_t flags = reply_flag | (header->flags & opcode_mask) | std::to_underlying(Code::format_error);
  return encode({.id = header->id, .flags = flags});
}

std::optional<Code> code_of_reply(std::string_view message, std::uint16_t id) {
  const auto header = read_header(message);
  if (!header || header->id != id || (header->flags & reply_flag) == 0) return std::nullopt;
  return Code{header->flags & code_mask};
}

std::optional<Ipv4> parse_reverse_name(std::string_view name) {
  constexpr std::string_view zone = ".in-addr.arpa";
  if (!name.ends_with(zone)) return std::nullopt;
  name.remove_suffix(zone.size());
  const auto reversed = Ipv4::parse(name);
  if (!reversed) return std::nullopt;
  return Ipv4{std::byteswap(reversed->bits)};
}

std::string frame(std::string_view message) { return bytes16(message.size()).append(message); }

std::optional<std::string> take_frame(std::string& received) {
  constexpr std::size_t prefix = 2;
  if (received.size() < prefix || received.size() < prefix + read16(received, 0)) return std::nullopt;
  std::string message = received.substr(prefix, read16(received, 0));
  received.erase(0, prefix + message.size());
  return message;
}

}  // namespace shoal::network::dns

// As much of the DNS wire format (RFC 1035, RFC 6891) as it takes to read a question and answer it.
#pragma once

#include <optional>
#include <vector>

#include "base/address.hpp"

namespace shoal::network::dns {

inline constexpr std::uint16_t port = 53;

enum class Transport { udp, tcp };
enum class Type : std::uint16_t { a = 1, ptr = 12, mx = 15, aaaa = 28, opt = 41, any = 255 };
enum class Code { success = 0, format_error = 1, server_failure = 2, no_such_name = 3, refused = 5 };

struct Query {
  std::uint16_t id = 0;
  bool wants_recursion = false;
  // In lower case, without the final dot. Empty if it cannot be a cluster name, because its class is not IN or a label
  // contains a dot.
  std::string name;
  Type type = Type::a;
  std::string question;                    // As it arrived. Some clients check that its case comes back unchanged.
  std::optional<std::uint16_t> edns_size;  // The largest datagram that the client takes, if it says.
};

struct Answer {
  Code code = Code::success;
  std::vector<Ipv4> addresses;
  std::string host;  // For a reverse lookup.

  bool operator==(const Answer&) const = default;
};

// Nothing unless the message is a standard query with one question.
std::optional<Query> parse_query(std::string_view message);

// The reply holds as many addresses as the transport allows, and has the truncated flag if some were left out.
std::string encode_reply(const Query& query, const Answer& answer, Transport transport);

// The reply to a message that `parse_query` refused. Nothing if it is itself a reply, or too short to have an ID.
std::optional<std::string> encode_format_error(std::string_view message);

// Nothing unless the message is a reply to the query with this ID.
std::optional<Code> code_of_reply(std::string_view message, std::uint16_t id);

// The address that "4.3.2.1.in-addr.arpa" stands for.
std::optional<Ipv4> parse_reverse_name(std::string_view name);

// Over TCP, each message follows its length. `take_frame` removes the first one, if all of it has arrived.
std::string frame(std::string_view message);
std::optional<std::string> take_frame(std::string& received);

}  // namespace shoal::network::dns

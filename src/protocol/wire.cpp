#include "protocol/wire.hpp"

#include <algorithm>

#include "base/versioned.hpp"

namespace shoal::protocol {
namespace {

constexpr int wire_format = 1;
constexpr std::size_t length_size = 4;
constexpr std::size_t fragment_flag = std::size_t{1} << 31;
constexpr std::size_t max_fragment_size = 1 << 20;

// In the order of Message's alternatives.
constexpr auto type_names = std::to_array<std::string_view>(
    {"unknown",      "join",         "hello",         "node-report", "statuses",      "applied",      "renew",
     "leaving",      "tunnel",       "certified",     "refused",     "whole-view",    "view-changes", "settled",
     "send-logs",    "heartbeat",    "request-lease", "guests",      "lease-refused", "examine",      "examined",
     "elsewhere",    "canvass",      "candidacy",     "enlist",      "raft",          "inquire",      "health",
     "invite",       "submit",       "done",          "diagnosed",   "store-keys",    "duplicate",    "connect-node",
     "read-cluster", "record-audit", "send-image",    "measure-cpu", "cpu-measured"});
static_assert(type_names.size() == std::variant_size_v<Message>);

template <std::size_t Index = 1>
Result<Message> read_body(std::string_view type, const Json& body) {
  if constexpr (Index == type_names.size()) {
    return Unknown{};
  } else {
    if (type != type_names[Index]) return read_body<Index + 1>(type, body);
    auto message = from_json<std::variant_alternative_t<Index, Message>>(body);
    if (!message) return propagate(message);
    return std::move(*message);
  }
}

Result<Message> read_message(std::string_view text) {
  const auto json = Json::parse(text);
  if (!json) return propagate(json);
  if (const auto known = check_format((*json)["Format"].integer(), wire_format); !known) return propagate(known);
  return read_body((*json)["Type"].string(), (*json)["Body"]);
}

std::string length_prefix(std::size_t length) {
  std::string prefix;
  for (int shift = 24; shift >= 0; shift -= 8) prefix.push_back(static_cast<char>(length >> shift));
  return prefix;
}

std::size_t read_length(std::string_view input) {
  std::size_t length = 0;
  for (const char byte : input.substr(0, length_size)) length = length << 8 | static_cast<std::uint8_t>(byte);
  return length;
}

Failure message_too_long(std::size_t size, std::size_t limit) {
  return fail(ErrorKind::too_large, "a message of {} bytes is over the limit of {}", size, limit);
}

}  // namespace

std::string to_frame(const Message& message) {
  JsonWriter out;
  out.begin_object();
  write_member(out, "Format", wire_format);
  write_member(out, "Type", std::string{type_names.at(message.index())});
  std::visit([&out](const auto& body) { write_member(out, "Body", body); }, message);
  out.end_object();

  const std::string text = out.take();
  return length_prefix(text.size()) + text;
}

Result<std::optional<Message>> take_frame(std::string& input, std::size_t max_size) {
  if (input.size() < length_size) return std::nullopt;
  const std::size_t size = read_length(input);
  if (size > max_size) return message_too_long(size, max_size);
  if (input.size() < length_size + size) return std::nullopt;

  auto message = read_message(std::string_view{input}.substr(length_size, size));
  input.erase(0, length_size + size);
  if (!message) return propagate(message, "a message from the other node cannot be read");
  return std::move(*message);
}

std::string to_fragment(std::string_view part_of_frame) {
  return length_prefix(part_of_frame.size() | fragment_flag).append(part_of_frame);
}

Result<std::optional<Message>> take_message(std::string& input, std::string& reassembly, std::size_t max_size) {
  while (input.size() >= length_size && (read_length(input) & fragment_flag) != 0) {
    const std::size_t size = read_length(input) & ~fragment_flag;
    if (size > max_fragment_size) return message_too_long(size, max_fragment_size);
    if (input.size() < length_size + size) return std::nullopt;
    reassembly.append(input, length_size, size);
    input.erase(0, length_size + size);
    auto message = take_frame(reassembly, max_size);
    if (message && !*message) continue;
    if (message && !reassembly.empty()) return fail(ErrorKind::invalid, "a fragment is longer than its message");
    reassembly.shrink_to_fit();
    return message;
  }
  return take_frame(input, max_size);
}

}  // namespace shoal::protocol

#include "protocol/wire.hpp"

#include <algorithm>

#include "base/versioned.hpp"

namespace shoal::protocol {
namespace {

constexpr int wire_format = 1;
constexpr std::size_t length_size = 4;

// In the order of Message's alternatives.
constexpr auto type_names = std::to_array<std::string_view>(
    {"unknown",   "join",      "hello",         "node-report", "statuses",      "applied",      "renew",
     "leaving",   "tunnel",    "certified",     "refused",     "whole-view",    "view-changes", "settled",
     "send-logs", "heartbeat", "request-lease", "guests",      "lease-refused", "examine",      "examined",
     "elsewhere", "canvass",   "candidacy",     "enlist",      "raft",          "inquire",      "health",
     "invite",    "submit",    "done",          "diagnosed",   "store-keys"});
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

}  // namespace

std::string to_frame(const Message& message) {
  JsonWriter out;
  out.begin_object();
  write_member(out, "Format", wire_format);
  write_member(out, "Type", std::string{type_names.at(message.index())});
  std::visit([&out](const auto& body) { write_member(out, "Body", body); }, message);
  out.end_object();

  const std::string text = out.take();
  std::string frame;
  for (int shift = 24; shift >= 0; shift -= 8) frame.push_back(static_cast<char>(text.size() >> shift));
  return frame + text;
}

Result<std::optional<Message>> take_frame(std::string& input, std::size_t max_size) {
  if (input.size() < length_size) return std::nullopt;
  std::size_t size = 0;
  for (const char byte : input.substr(0, length_size)) size = size << 8 | static_cast<std::uint8_t>(byte);
  if (size > max_size) {
    return fail(ErrorKind::too_large, "a message of {} bytes is over the limit of {}", size, max_size);
  }
  if (input.size() < length_size + size) return std::nullopt;

  auto message = read_message(std::string_view{input}.substr(length_size, size));
  input.erase(0, length_size + size);
  if (!message) return propagate(message, "a message from the other node cannot be read");
  return std::move(*message);
}

}  // namespace shoal::protocol

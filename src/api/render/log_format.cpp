#include "api/render/log_format.hpp"

#include <algorithm>

#include "model/labels/swarm.hpp"

namespace shoal::api {
namespace {

constexpr std::size_t header_size = 8;
constexpr std::size_t length_offset = 4;
// Engines split lines at 16 KiB, and some log drivers join them again up to 1 MiB.
constexpr std::size_t max_log_message_size = std::size_t{2} << 20;

std::string frame(LogStream stream, std::string_view payload) {
  std::string bytes(length_offset, '\0');
  bytes[0] = static_cast<char>(stream);
  for (const int shift : {24, 16, 8, 0}) bytes.push_back(static_cast<char>(payload.size() >> shift));
  return bytes.append(payload);
}

// A payload is "<timestamp> <attributes> <line>". An error message from the engine has another form, and is kept whole.
LogMessage parse_payload(LogStream stream, std::string_view payload) {
  const auto [timestamp, rest] = cut(payload, ' ');
  const auto time = parse_timestamp(timestamp);
  const auto [attributes, line] = cut(rest.value_or(""), ' ');
  if (!time || !line) return {.stream = stream, .line = std::string{payload}};
  return {stream, *time, std::string{attributes}, std::string{*line}};
}

// `take_frames` and `take_lines` move whole messages from the front of `unread` to `messages`.
Result<> take_frames(std::string_view& unread, std::vector<LogMessage>& messages) {
  while (unread.size() >= header_size) {
    const auto stream = static_cast<LogStream>(unread[0]);
    std::size_t size = 0;
    for (const char byte : unread.substr(length_offset, 4)) size = size << 8 | static_cast<unsigned char>(byte);
    if (stream < LogStream::standard_output || stream > LogStream::failure || size > max_log_message_size) {
      return fail(ErrorKind::invalid, "its engine sent something that is not a log");
    }
    if (unread.size() < header_size + size) break;
    messages.push_back(parse_payload(stream, unread.substr(header_size, size)));
    unread.remove_prefix(header_size + size);
  }
  return {};
}

void take_lines(std::string_view& unread, std::vector<LogMessage>& messages, bool at_end) {
  while (!unread.empty()) {
    const std::size_t line_break = unread.find('\n');
    if (line_break == std::string_view::npos && !at_end && unread.size() < max_log_message_size) break;
    const std::size_t size = line_break == std::string_view::npos ? unread.size() : line_break + 1;
    messages.push_back(parse_payload(LogStream::standard_output, unread.substr(0, size)));
    unread.remove_prefix(size);
  }
}

// Clients trust the three IDs, so a container's own attributes must not override them.
std::string details_of(const LogMessage& message, const Task& task) {
  std::map<std::string_view, std::string_view> details{{swarm_node_id_label, task.node.text.view()},
                                                       {swarm_service_id_label, task.service.text.view()},
                                                       {swarm_task_id_label, task.id.text.view()}};
  for (const std::string_view pair : split(message.attributes, ',')) {
    if (const auto [key, value] = cut(pair, '='); value) details.emplace(key, *value);
  }
  std::string text;
  for (const auto& [key, value] : details) text += fmt::format("{}{}={}", text.empty() ? "" : ",", key, value);
  return text;
}

}  // namespace

Result<LogOptions> LogOptions::read(const Request& request) {
  LogOptions options{.standard_output = request.flag("stdout"),
                     .standard_error = request.flag("stderr"),
                     .follow = request.flag("follow"),
                     .timestamps = request.flag("timestamps"),
                     .details = request.flag("details")};
  if (!options.standard_output && !options.standard_error) {
    return fail(ErrorKind::invalid, "Bad parameters: you must choose at least one stream; pass stdout=1 or stderr=1");
  }
  const auto since = parse_time_bound("since", request.parameter("since"));
  if (!since) return propagate(since);
  options.since = *since;
  if (const std::string_view tail = request.parameter("tail"); !tail.empty() && tail != "all") {
    const auto count = parse_integer<std::int32_t>(tail);
    if (!count) return fail(ErrorKind::invalid, "tail value must be a positive integer or \"all\"");
    if (*count >= 0) options.tail = *count;
  }
  return options;
}

std::string engine_log_query(const LogOptions& options) {
  std::string query = fmt::format("timestamps=1&details=1&stdout={:d}&stderr={:d}&follow={:d}", options.standard_output,
                                  options.standard_error, options.follow);
  if (options.since) query += "&since=" + format_time_bound(*options.since);
  if (options.tail) query += fmt::format("&tail={}", *options.tail);
  return query;
}

Result<std::vector<LogMessage>> LogDecoder::feed(std::string_view bytes) {
  const bool at_end = bytes.empty();
  std::string_view unread = unread_.append(bytes);
  std::vector<LogMessage> messages;
  if (!framed_) {
    take_lines(unread, messages, at_end);
  } else if (const auto taken = take_frames(unread, messages); !taken) {
    return propagate(taken);
  }
  if (at_end && !unread.empty()) return fail(ErrorKind::unavailable, "the log broke off");
  unread_.erase(0, unread_.size() - unread.size());
  return messages;
}

std::string encode_log_message(const LogMessage& message, const Task& task, const LogOptions& options, bool framed) {
  std::string payload;
  if (options.timestamps) payload += format_timestamp(message.time) + ' ';
  if (options.details) payload += details_of(message, task) + ' ';
  payload += message.line;
  return framed ? frame(message.stream, payload) : payload;
}

std::string encode_log_failure(std::string_view text, bool framed) {
  const std::string payload = fmt::format("Error grabbing logs: {}\n", text);
  return framed ? frame(LogStream::failure, payload) : payload;
}

}  // namespace shoal::api

// Log messages on the wire: as an engine sends them for a container, and as Swarm sends them for a task.
#pragma once

#include "api/request.hpp"
#include "model/objects/task.hpp"

namespace shoal::api {

struct LogOptions {
  bool standard_output = false;
  bool standard_error = false;
  bool follow = false;
  bool timestamps = false;
  bool details = false;
  std::optional<Timestamp> since;
  std::optional<std::uint32_t> tail;  // Absent for all.

  [[nodiscard]] static Result<LogOptions> read(const Request& request);
};

// The query for an engine. It always asks for timestamps and details, so that every message has the same form.
std::string engine_log_query(const LogOptions& options);

// The first byte of a frame.
enum class LogStream : char { standard_output = 1, standard_error = 2, failure = 3 };

struct LogMessage {
  LogStream stream = LogStream::standard_output;
  Timestamp time;
  std::string attributes;  // Escaped "key=value" pairs, joined by commas.
  std::string line;        // With its line break, if it has one.

  bool operator==(const LogMessage&) const = default;
};

// Finds the messages in an engine's answer to `engine_log_query`, however its bytes are divided.
class LogDecoder {
 public:
  // The output of a container with a terminal has no frames.
  explicit LogDecoder(bool framed) : framed_(framed) {}

  // An empty `bytes` marks the end. Fails if the bytes are not a log, or stop in the middle of a frame.
  [[nodiscard]] Result<std::vector<LogMessage>> feed(std::string_view bytes);

 private:
  bool framed_;
  std::string unread_;
};

// One message for the client, in a frame of its own if `framed`. Its details say which task wrote it.
std::string encode_log_message(const LogMessage& message, const Task& task, const LogOptions& options, bool framed);

// Makes a client stop, and show the text as an error.
std::string encode_log_failure(std::string_view text, bool framed);

}  // namespace shoal::api

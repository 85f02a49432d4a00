// Reads one HTTP/1 message from bytes, doing no I/O. Beast stays behind this header.
#pragma once

#include <memory>

#include "base/error.hpp"
#include "io/http/message.hpp"

namespace shoal::io {

class HttpParser {
 public:
  enum class Kind { request, response, response_to_head };

  // What has been read so far. The caller takes `body` away as it grows.
  struct Message {
    Request request;
    Response response;
    std::string body;
    bool is_http_1_0 = false;
  };

  virtual ~HttpParser() = default;
  static std::unique_ptr<HttpParser> create(Kind kind);

  // Consumes what it can from the front of `input`, stopping after the head. Returns whether it consumed anything.
  [[nodiscard]] virtual Result<bool> feed(std::string& input) = 0;
  // Fails unless the message may end with its connection.
  [[nodiscard]] virtual Result<> feed_end() = 0;

  virtual Message& message() = 0;
  virtual bool has_head() const = 0;
  virtual bool is_complete() const = 0;
  // These two are valid once `has_head` is true.
  virtual bool keeps_alive() const = 0;
  virtual bool ends_with_connection() const = 0;
};

std::string_view reason_phrase(int status);

}  // namespace shoal::io

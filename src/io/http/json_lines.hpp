// A streamed HTTP body with one JSON value on each line.
#pragma once

#include "base/json.hpp"
#include "io/http/connection.hpp"

namespace shoal::io {

class JsonLines {
 public:
  // The head of the response has been read.
  explicit JsonLines(std::unique_ptr<HttpConnection> connection) : connection_(std::move(connection)) {}

  // The next value, or nothing at the end of the stream.
  Async<Result<std::optional<Json>>> next();

 private:
  std::unique_ptr<HttpConnection> connection_;
  std::string input_;
};

}  // namespace shoal::io

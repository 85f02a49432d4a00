// The engine's progress and event streams: one JSON value on each line.
#pragma once

#include "engine/client.hpp"

namespace shoal::engine {

class JsonLines {
 public:
  explicit JsonLines(Opened opened) : connection_(std::move(opened.connection)) {}

  // The next value, or nothing at the end of the stream.
  Async<Result<std::optional<Json>>> next();

 private:
  std::unique_ptr<io::HttpConnection> connection_;
  std::string input_;
};

}  // namespace shoal::engine

// Messages over a stream.
#pragma once

#include "io/net/stream.hpp"
#include "protocol/messages.hpp"

namespace shoal::protocol {

class Channel {
 public:
  // Messages longer than `size_limit` are refused before they are read.
  Channel(io::StreamPtr stream, std::size_t size_limit) : stream_(std::move(stream)), size_limit_(size_limit) {}

  Async<Result<>> send(const Message& message);
  // Fails if no message is complete within `timeout`. The channel is then of no further use.
  Async<Result<Message>> receive(Duration timeout);

  // One and then the other.
  Async<Result<Message>> ask(Message question, Duration timeout);

  io::Stream& stream() const { return *stream_; }

  // For a connection on which raw bytes follow the messages.
  io::StreamPtr into_stream() &&;

 private:
  Async<Result<Message>> read_message();

  io::StreamPtr stream_;
  std::size_t size_limit_;
  std::string input_;
};

}  // namespace shoal::protocol

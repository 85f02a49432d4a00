// Messages over a stream.
#pragma once

#include "io/net/stream.hpp"
#include "protocol/messages.hpp"

namespace shoal::protocol {

class Channel {
 public:
  // Messages longer than `max_size` are refused before they are read.
  Channel(io::StreamPtr stream, std::size_t max_size) : stream_(std::move(stream)), max_size_(max_size) {}

  Async<Result<>> send(const Message& message);
  // Fails if no message is complete within `timeout`. The channel is then of no further use.
  Async<Result<Message>> receive(Duration timeout);

  // Sends the request and receives its reply, allowing `timeout` for each.
  Async<Result<Message>> ask(Message request, Duration timeout);

  // The two steps of `receive`, for a caller with its own timeouts. The first gives nothing until a message is whole.
  [[nodiscard]] Result<std::optional<Message>> take_buffered();
  Async<Result<>> read_more();

  io::Stream& stream() const { return *stream_; }

  // For a connection on which raw bytes follow the messages.
  io::StreamPtr into_stream() &&;

 private:
  Async<Result<Message>> read_message();

  io::StreamPtr stream_;
  std::size_t max_size_;
  std::string input_;
  std::string reassembly_;
};

}  // namespace shoal::protocol

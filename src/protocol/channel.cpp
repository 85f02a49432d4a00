#include "protocol/channel.hpp"

#include "io/async/job.hpp"
#include "io/net/layered_stream.hpp"
#include "protocol/wire.hpp"

namespace shoal::protocol {

Async<Result<>> Channel::send(const Message& message) { return stream_->write(to_frame(message)); }

Async<Result<Message>> Channel::receive(Duration timeout) {
  return io::with_timeout(timeout, "hearing from the other node", read_message());
}

Async<Result<Message>> Channel::ask(Message request, Duration timeout) {
  auto sending = io::with_timeout(timeout, "sending to the other node", send(request));
  const auto sent = co_await sending;
  if (!sent) co_return propagate(sent);
  auto answer = co_await receive(timeout);
  co_return answer;
}

Async<Result<Message>> Channel::read_message() {
  while (true) {
    auto message = take_buffered();
    if (!message) co_return propagate(message);
    if (*message) co_return std::move(**message);
    const auto read = co_await read_more();
    if (!read) co_return propagate(read);
  }
}

Result<std::optional<Message>> Channel::take_buffered() { return take_message(input_, reassembly_, max_size_); }

Async<Result<>> Channel::read_more() {
  const auto data = co_await stream_->read();
  if (!data) co_return propagate(data);
  if (data->empty()) co_return fail(ErrorKind::unavailable, "the other node closed the connection");
  input_.append(*data);
  co_return {};
}

io::StreamPtr Channel::into_stream() && {
  return std::make_unique<io::LayeredStream>(std::move(stream_), std::move(input_));
}

}  // namespace shoal::protocol

#include "protocol/channel.hpp"

#include "io/job.hpp"
#include "protocol/wire.hpp"

namespace shoal::protocol {
namespace {

// A stream whose first bytes have been read already.
class Rewound final : public io::Stream {
 public:
  Rewound(std::string first, io::StreamPtr rest) : first_(std::move(first)), rest_(std::move(rest)) {}

  Async<Result<std::string>> read() override {
    if (!first_.empty()) co_return std::exchange(first_, {});
    auto data = co_await rest_->read();
    co_return data;
  }
  Async<Result<>> write(std::string data) override { return rest_->write(std::move(data)); }
  void finish_writing() override { rest_->finish_writing(); }
  HostPort local_address() const override { return rest_->local_address(); }
  HostPort remote_address() const override { return rest_->remote_address(); }

 private:
  std::string first_;
  io::StreamPtr rest_;
};

}  // namespace

Async<Result<>> Channel::send(const Message& message) { return stream_->write(to_frame(message)); }

Async<Result<Message>> Channel::receive(Duration patience) {
  return io::within(patience, "hearing from the other node", read_message());
}

Async<Result<Message>> Channel::ask(Message question, Duration patience) {
  auto sending = io::within(patience, "sending to the other node", send(question));
  const auto sent = co_await sending;
  if (!sent) co_return pass_on(sent);
  auto answer = co_await receive(patience);
  co_return answer;
}

Async<Result<Message>> Channel::read_message() {
  while (true) {
    auto message = take_frame(input_, size_limit_);
    if (!message) co_return pass_on(message);
    if (*message) co_return std::move(**message);
    const auto data = co_await stream_->read();
    if (!data) co_return pass_on(data);
    if (data->empty()) co_return fail(ErrorKind::unavailable, "the other node closed the connection");
    input_.append(*data);
  }
}

io::StreamPtr Channel::into_stream() && { return std::make_unique<Rewound>(std::move(input_), std::move(stream_)); }

}  // namespace shoal::protocol

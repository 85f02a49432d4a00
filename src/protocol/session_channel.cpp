#include "protocol/session_channel.hpp"

#include "protocol/wire.hpp"

namespace shoal::protocol {
namespace {

// A heartbeat waits for one fragment, and for about as much again in the kernel: a quarter of a second at 2 Mbit/s.
constexpr int fragment_size = 32 << 10;

}  // namespace

SessionChannel::SessionChannel(Channel channel, std::function<void()> on_progress)
    : channel_(std::move(channel)), on_progress_(std::move(on_progress)) {
  stream().limit_unsent(fragment_size);
  writers_.spawn(write_long_frames());
}

SessionChannel::~SessionChannel() {
  for (const LongFrame& unsent : long_frames_) unsent.sent.set(fail(ErrorKind::unavailable, "the session has ended"));
}

Async<Result<>> SessionChannel::send(const Message& message) { return send_frame(to_frame(message)); }

void SessionChannel::post(const Message& message) { writers_.spawn(post_frame(to_frame(message))); }

Async<> SessionChannel::post_frame(std::string frame) {
  auto sending = send_frame(std::move(frame));
  co_await sending;
}

// Nothing after a wait touches this object, which may be gone by then.
Async<Result<>> SessionChannel::send_frame(std::string frame) {
  if (std::ssize(frame) <= fragment_size) {
    auto writing = stream().write(std::move(frame));
    auto written = co_await writing;
    co_return written;
  }
  const io::Future<Result<>> sent;
  long_frames_.push_back({std::move(frame), sent.promise()});
  has_long_frames_.wake();
  auto outcome = co_await sent;
  co_return outcome;
}

Async<> SessionChannel::write_long_frames() {
  while (true) {
    while (long_frames_.empty()) co_await has_long_frames_.wait();
    const std::string_view frame = long_frames_.front().frame;
    const bool is_fragmented = uses_fragments_;
    const std::size_t step = is_fragmented ? fragment_size : frame.size();
    Result<> written;
    for (std::size_t offset = 0; written && offset < frame.size(); offset += step) {
      auto writing = stream().write(is_fragmented ? to_fragment(frame.substr(offset, step)) : std::string{frame});
      written = co_await writing;
    }
    long_frames_.front().sent.set(std::move(written));
    long_frames_.pop_front();
  }
}

Async<Result<Message>> SessionChannel::receive(Duration max_silence) {
  for (bool has_read = false;; has_read = true) {
    auto message = channel_.take_buffered();
    if (!message) co_return propagate(message);
    if (*message) co_return std::move(**message);
    if (has_read) on_progress_();
    auto reading = io::with_timeout(max_silence, "hearing from the other node", channel_.read_more());
    const auto read = co_await reading;
    if (!read) co_return propagate(read);
    heard_at_ = io::now();
  }
}

}  // namespace shoal::protocol

// The channel of a session between an agent and the leader, made for links of any speed.
//
// It times out on silence, however long a message takes. A long message goes in fragments, and short ones such as
// heartbeats pass between those. So messages keep their order only if each is awaited before the next is sent.
#pragma once

#include <deque>

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "protocol/channel.hpp"

namespace shoal::protocol {

class SessionChannel {
 public:
  // `on_progress` is called whenever bytes have arrived that do not complete a message.
  SessionChannel(Channel channel, std::function<void()> on_progress);
  // Fails the sends that are still awaited.
  ~SessionChannel();

  // To be called once the peer has said that it takes fragments. Until then, a long message holds up all others.
  void use_fragments() { uses_fragments_ = true; }

  // The caller may outlive this object.
  Async<Result<>> send(const Message& message);
  // Sends without waiting. A failure shows in `receive`.
  void post(const Message& message);
  // Fails if no byte arrives for `max_silence`. The channel is then of no further use.
  Async<Result<Message>> receive(Duration max_silence);

  // When the last byte arrived.
  Instant heard_at() const { return heard_at_; }
  // The size of the long message that is being sent, or zero if there is none.
  std::size_t size_in_transfer() const { return long_frames_.empty() ? 0 : long_frames_.front().frame.size(); }
  io::Stream& stream() const { return channel_.stream(); }

 private:
  Async<Result<>> send_frame(std::string frame);
  Async<> post_frame(std::string frame);
  Async<> write_long_frames();

  struct LongFrame {
    std::string frame;
    io::Promise<Result<>> sent;
  };

  Channel channel_;
  std::function<void()> on_progress_;
  bool uses_fragments_ = false;
  Instant heard_at_ = io::now();
  std::deque<LongFrame> long_frames_;
  io::WakeSignal has_long_frames_;
  io::JobGroup writers_;
};

}  // namespace shoal::protocol

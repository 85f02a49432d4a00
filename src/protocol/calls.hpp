// Calls: a request that gets one reply, which a stream of raw bytes may follow.
//
// The leader calls a node over that node's session, so replies must be matched with their requests. To add such a
// call, name its request in `assign_call_id` and its reply in `call_answered_by`.
#pragma once

#include <compare>

#include "io/net/stream.hpp"
#include "protocol/messages.hpp"

namespace shoal::protocol {

struct Reply {
  Message message;
  io::StreamPtr stream;  // The bytes that follow the message. Null if the reply came in a session.
};

struct CallId {
  enum class Kind { tunnel, examine, measure_cpu, promotion_check };

  Kind kind;
  std::string id;  // Empty for a request that has no field for it. One reply then answers all that are waiting.

  auto operator<=>(const CallId&) const = default;
};

// Writes a new ID into a request for a node. The message must be such a request.
CallId assign_call_id(Message& request);
// Nothing if the message is not a node's reply.
std::optional<CallId> call_answered_by(const Message& reply);

// The stream that follows a Tunnel message, or the fault that the message has instead.
[[nodiscard]] Result<io::StreamPtr> stream_of(Reply reply);
// The reverse of `stream_of`.
Reply reply_with(Result<io::StreamPtr> stream);

// For a message between managers that is of an unexpected type.
[[nodiscard]] Failure unknown_reply();

}  // namespace shoal::protocol

// The calls to nodes that are waiting for their replies.
#pragma once

#include "io/async/job.hpp"
#include "protocol/calls.hpp"

namespace shoal::manager {

class PendingCalls {
 public:
  // Registers the call and starts its timeout at once, even if the result is awaited later. The result is the reply,
  // or `on_timeout`. The caller may outlive this object.
  Async<Result<protocol::Reply>> add(NodeId node, protocol::CallId call, Duration timeout, Error on_timeout);

  // Gives the reply to the calls that it answers. A node can only answer the calls that were made to it.
  void deliver(const NodeId& node, const protocol::Message& reply, io::StreamPtr stream = nullptr);

 private:
  std::map<NodeId, std::multimap<protocol::CallId, io::Promise<Result<protocol::Reply>>>> waiting_;
};

}  // namespace shoal::manager

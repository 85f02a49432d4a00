// A manager's calls to the API of any node. Each has a connection of its own, which the node dials through the leader.
// Errors name the node.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

[[nodiscard]] Failure on_node(const ServerContext& context, const NodeId& node, const Error& error);

Async<Result<io::StreamPtr>> connect_node(ServerContext& context, NodeId node);

// Fails once the node, or the leader that carries its connections, is known to be down. A connection would only fall
// silent.
Async<Result<>> until_node_is_lost(ServerContext& context, NodeId node);

// The whole reply, whatever its status. Neither this nor the next has a deadline while the node is up.
Async<Result<io::Response>> send_to_node(ServerContext& context, NodeId node, io::Request request);
// Turns a failing status into an error. A null body sends none, and an empty reply gives null.
Async<Result<Json>> call_node(ServerContext& context, NodeId node, std::string method, std::string target,
                              const Json& body);

}  // namespace shoal::api

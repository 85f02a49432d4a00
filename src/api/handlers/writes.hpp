// The calls that change the cluster. Each turns a request into a command; the planner validates and runs it.
#pragma once

#include "api/request.hpp"
#include "model/command.hpp"

namespace shoal::api {

[[nodiscard]] Result<Command> update_swarm(const Request& request);
[[nodiscard]] Result<Command> change_settings(const Request& request);
[[nodiscard]] Result<Command> update_node(const Request& request);
[[nodiscard]] Result<Command> remove_node(const Request& request);
[[nodiscard]] Result<Command> create_service(const Request& request);
[[nodiscard]] Result<Command> update_service(const Request& request);
[[nodiscard]] Result<Command> remove_service(const Request& request);

template <BlobKind Kind>
[[nodiscard]] Result<Command> create_blob(const Request& request);
template <BlobKind Kind>
[[nodiscard]] Result<Command> update_blob(const Request& request);
template <BlobKind Kind>
[[nodiscard]] Result<Command> remove_blob(const Request& request);
template <BlobKind Kind>
[[nodiscard]] Result<Command> roll_back_blob(const Request& request);

// Docker's reply to a command that succeeded. Its status and form differ from kind to kind.
io::Response success_response(const Command& command, const CommandResult& result);

}  // namespace shoal::api

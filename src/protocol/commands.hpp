// A client's command on its way from the manager that took it to the leader.
#pragma once

#include "model/command.hpp"
#include "protocol/messages.hpp"

namespace shoal::protocol {

Submit pack(const Submission& submission);
[[nodiscard]] Result<Submission> unpack(const Submit& submit);

Done pack(const Result<CommandResult>& outcome);
[[nodiscard]] Result<CommandResult> unpack(const Done& done);

}  // namespace shoal::protocol

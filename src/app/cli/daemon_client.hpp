// How Shoal's own commands call the daemon.
#pragma once

#include "io/async/async.hpp"
#include "io/http/message.hpp"

namespace shoal::app {

// The body of the answer. A refusal fails with the daemon's own message.
Async<Result<std::string>> call_daemon(std::string socket, std::string method, std::string path, std::string body = {},
                                       io::Headers headers = {});

}  // namespace shoal::app

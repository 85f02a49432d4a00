// Passes a local image from a manager's engine to a node that needs it.
//
// Only managers are asked for an image. An archive can replace any image on the engine that loads it, and a worker is
// not trusted.
#pragma once

#include "manager/dispatcher/dispatcher.hpp"
#include "protocol/transport.hpp"

namespace shoal::manager {

// Answers the caller's SendImage. The caller is a member of the cluster.
Async<> relay_image(const CommitLoop& commit_loop, Dispatcher& dispatcher, protocol::Caller caller, std::string image);

}  // namespace shoal::manager

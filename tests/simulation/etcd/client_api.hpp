// The part of etcd's gRPC API that Shoal uses, over a simulated member.
#pragma once

#include "simulation/etcd/raft.hpp"

namespace shoal::simulation::etcd {

// Never ends. As etcd does, it keeps clients waiting until it has first known a leader.
Async<> serve_clients(std::string socket, Raft& raft);

}  // namespace shoal::simulation::etcd

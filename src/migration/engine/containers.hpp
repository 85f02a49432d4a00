// What an import does to a node's containers through the engine's API. Each call can be repeated, and succeeds for a
// container that is gone.
#pragma once

#include "engine/client.hpp"
#include "engine/socket_redirect.hpp"
#include "io/async/worker.hpp"
#include "model/view/topology.hpp"
#include "swarm/node_survey.hpp"

namespace shoal::migration {

using Container = swarm::EngineContainer;
using Containers = std::vector<Container>;

Async<Result<Containers>> survey_containers(engine::Client& engine, const engine::SocketRedirect& redirect);

// Swarm finds a task's container by its name, so it does not remove one that has another when the engine stops. The
// engine refuses to rename a task that is still on one of Swarm's networks.
Async<Result<>> hide_from_swarm(engine::Client& engine, Container container);
Async<Result<>> restore_name(engine::Client& engine, Container container);

// Takes the container off each of Swarm's networks on which it has an address to keep, and puts it on Shoal's.
Async<Result<>> swap_links(engine::Client& engine, Ptr<Topology> topology, Container container);
// Takes it off the other networks of Swarm's that it is on.
Async<Result<>> drop_links(engine::Client& engine, Container container);
// The backing network that is to be its network mode. Empty if that names none of Swarm's networks.
std::string backing_network_mode(const Topology& topology, const Container& container);

// Mounts Shoal's socket wherever the running container has the engine's.
Async<Result<>> replace_socket(engine::Client& engine, io::Worker& worker, engine::SocketRedirect redirect,
                               Container container);

// Both give the container its grace period. Its anonymous volumes stay.
Async<Result<>> stop(engine::Client& engine, Container container);
Async<Result<>> stop_and_remove(engine::Client& engine, Container container);

// For the way back. The container's links are those on backing networks.
Async<Result<>> leave_backing_networks(engine::Client& engine, Container container);
Async<Result<>> rejoin_swarm_networks(engine::Client& engine, Container container);

}  // namespace shoal::migration

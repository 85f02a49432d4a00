// `shoal doctor` on a node that is in no cluster: whether the host is ready to join one.
#pragma once

#include "engine/client.hpp"
#include "network/data_plane.hpp"

namespace shoal::app {

Async<Diagnosis> examine_host(engine::Client& engine, network::DataPlane& data_plane);

}  // namespace shoal::app

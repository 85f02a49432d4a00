// Getting images onto the engine.
#pragma once

#include "engine/client.hpp"

namespace shoal::engine {

// Makes sure that the engine has the image, as Swarm does: a tag is pulled every time, since it may have moved, and a
// pull that fails is no error if the image is there. `registry_auth` is an X-Registry-Auth header, or empty. If the
// registry refuses that, the node's own login is tried.
Async<Result<>> provide_image(Client& client, std::string image, std::string registry_auth);

// The reference with ":latest" added if it has neither tag nor digest. The engine would otherwise pull every tag.
std::string with_default_tag(const std::string& image);

}  // namespace shoal::engine

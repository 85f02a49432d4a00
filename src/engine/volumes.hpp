// The engine's volumes.
#pragma once

#include "engine/client.hpp"
#include "model/objects/object.hpp"

namespace shoal::engine {

struct Volume {
  std::string name;
  Driver driver;
  Labels labels;
  std::string mountpoint;
};

// Whether the engine made the name up, for an anonymous volume.
bool is_anonymous_volume(std::string_view name);

Async<Result<std::vector<Volume>>> list_volumes(Client& client, Duration timeout);
// Nothing if there is no such volume.
Async<Result<std::optional<Volume>>> inspect_volume(Client& client, std::string name);

}  // namespace shoal::engine

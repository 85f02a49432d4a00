// The names of the engine networks that stand behind the cluster's networks.
#pragma once

#include "model/objects/network.hpp"

namespace shoal {

// The engine's name for our network plugin, and so the driver of each overlay's backing network.
inline constexpr std::string_view plugin_name = "shoal";

// "shoal.<name>.<ID>", or the engine's own name for a predefined network. The ID lets a new network take a name while
// the old one is still being removed, and the name first sorts a task's networks by their own names.
std::string backing_name(const Network& network);

struct BackingName {
  NetworkId id;
  std::string name;
};

// The cluster network behind an engine network of this name, if it is one of ours.
std::optional<BackingName> parse_backing_name(std::string_view engine_name);

}  // namespace shoal

// Lets the router's traffic through the host's firewall. Every call blocks, and runs the host's own tools.
//
// An accept in our table cannot overrule a drop in another, and the engine drops what it does not know in FORWARD.
#pragma once

#include <vector>

#include "base/error.hpp"

namespace shoal::network {

// Adds whichever of our two rules FORWARD lacks, joins the engine's firewalld zone, and turns forwarding on if the
// engine has started without doing so. `has_seen_engine` says that the engine has made a bridge or attached a
// container.
[[nodiscard]] Result<> open_host_firewall(bool has_seen_engine);

// Describes what `open_host_firewall` would have to change.
[[nodiscard]] Result<std::vector<std::string>> host_firewall_differences();

// Removes the rules. Forwarding stays on, as the engine needs it too.
[[nodiscard]] Result<> close_host_firewall();

}  // namespace shoal::network

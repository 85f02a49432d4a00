// The addresses of the daemon's own TCP listeners: --listen and --metrics-addr.
#pragma once

#include <optional>

#include "base/address.hpp"

namespace shoal::app {

// Parses "HOST:PORT" or ":PORT" into an address to bind. Returns nothing if the text is malformed or has no port.
std::optional<HostPort> parse_listen_address(std::string_view text);

}  // namespace shoal::app

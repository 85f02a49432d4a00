// TLS to a machine that is known by its certificate, and may be at any of several addresses.
#pragma once

#include "io/net/tls.hpp"

namespace shoal::io {

// Dials all addresses in parallel, each slightly after the one before, with no timeout. No single address is enough: a
// site's floating addresses often fail from inside it, and its private ones always fail from outside.
Async<Result<StreamPtr>> connect_pinned(TlsContext tls, std::vector<HostPort> addresses, std::string certificate);

}  // namespace shoal::io

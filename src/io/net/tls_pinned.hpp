// TLS to a machine that is known by its certificate, and may be at any of several addresses.
#pragma once

#include "io/net/tls.hpp"

namespace shoal::io {

// Tries them side by side, the first a little ahead, and has no deadline. From inside a site its own floating
// addresses often lead nowhere, and from outside its private ones never do.
Async<Result<StreamPtr>> connect_pinned(TlsContext tls, std::vector<HostPort> addresses, std::string certificate);

}  // namespace shoal::io

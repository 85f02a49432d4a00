// Keeps web pages away from the API on a loopback port without TLS, which any browser on the machine can reach.
#pragma once

#include "base/error.hpp"
#include "io/http/message.hpp"

namespace shoal::api {

// Refuses a request that is addressed to another host, as after DNS rebinding, and one that a page of another origin
// may have sent. It needs only the head.
[[nodiscard]] Result<> check_not_from_web_page(const io::Request& head);

}  // namespace shoal::api

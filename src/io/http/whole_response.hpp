// Reads a response together with its body.
#pragma once

#include "io/http/connection.hpp"

namespace shoal::io {

// Adds the body to a head that was just read from the connection. Fails as `too_large` beyond `limit` bytes.
Async<Result<Response>> read_whole_response(HttpConnection& connection, Result<Response> head, std::size_t limit);

}  // namespace shoal::io

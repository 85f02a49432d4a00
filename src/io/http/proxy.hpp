// Passes one exchange on to another server, as a stream in both directions.
#pragma once

#include "io/http/server.hpp"

namespace shoal::io {

enum class BodySource {
  client,   // The client's body is still unread, and is streamed.
  request,  // It has been read; `request.body` is sent instead.
};

// Sends `request` upstream and relays the answer. If the server hijacks the connection, bytes then flow both ways.
// Fails only while nothing has been sent to the client, so that the caller can still respond.
Async<Result<>> proxy(Exchange& exchange, StreamPtr upstream, Request request, BodySource body);

}  // namespace shoal::io

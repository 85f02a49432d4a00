// The Docker API: it answers the swarm half, and forwards the rest to the engine.
#pragma once

#include "api/backend.hpp"
#include "engine/client.hpp"
#include "engine/socket_redirect.hpp"
#include "io/http/server.hpp"

namespace shoal::api {

class Server {
 public:
  // The backend and the client outlive it. `version` is Shoal's own.
  Server(Backend& backend, engine::Client& engine, engine::SocketRedirect redirect, std::string version);
  ~Server();

  // Serves one client's connection to its end. With `replaces`, whatever it creates may take a name that is in use.
  Async<> serve(bool replaces, io::StreamPtr connection);
  // The same for one on a port without TLS, where requests from web pages are refused.
  Async<> serve_plain_tcp(io::StreamPtr connection);
  // The same for a client that may read /metrics and nothing else.
  Async<> serve_metrics(io::StreamPtr connection);

 private:
  Async<> serve_with(io::HttpHandler handler, io::StreamPtr connection);

  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace shoal::api

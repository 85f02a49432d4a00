// The Docker API: it answers the swarm half, and forwards the rest to the engine.
#pragma once

#include "api/backend.hpp"
#include "engine/client.hpp"
#include "engine/socket_redirect.hpp"
#include "io/http/server.hpp"

namespace shoal::api {

class Server {
 public:
  // The backend's parts and the engine client must outlive the server. `version` is Shoal's own.
  Server(Backend backend, engine::Client& engine, engine::SocketRedirect redirect, std::string version);
  ~Server();

  // Serves one client's connection until it closes. With `replaces`, an object that the client creates replaces any
  // existing one of the same name.
  Async<> serve(bool replaces, io::StreamPtr connection);
  // Serves a connection on a port without TLS, and refuses requests from web pages.
  Async<> serve_plain_tcp(io::StreamPtr connection);
  // Serves a connection that may read /metrics and nothing else.
  Async<> serve_metrics(io::StreamPtr connection);

 private:
  Async<> serve_with(io::HttpHandler handler, io::StreamPtr connection);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shoal::api

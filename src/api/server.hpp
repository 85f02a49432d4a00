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

  // Each of these serves one client's connection until it closes.

  // From a local socket. With `replaces`, an object that the client creates replaces any existing one of the same name.
  Async<> serve_local(bool replaces, io::StreamPtr connection);
  // From the socket that tasks with shoal.api=read have. A worker passes the connection on to a manager.
  Async<> serve_read_only(io::StreamPtr connection);
  // From a client that TLS has authenticated.
  Async<> serve_remote(Actor actor, io::StreamPtr connection);
  // From a port without TLS. It refuses requests from web pages.
  Async<> serve_plain_tcp(io::StreamPtr connection);
  // One that may read /metrics and nothing else.
  Async<> serve_metrics(io::StreamPtr connection);

 private:
  using ActorHandler = std::function<Async<>(Actor, io::Exchange&)>;
  Async<> serve_with(Actor actor, ActorHandler handler, io::StreamPtr connection);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace shoal::api

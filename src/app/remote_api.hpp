// The Docker API over TCP. Whoever can use it is root on every node, so it needs mutual TLS or a loopback address.
#pragma once

#include "io/net/socket.hpp"
#include "io/net/tls.hpp"

namespace shoal::api {
class Server;
}

namespace shoal::app {

// The paths are of PEM files, as for dockerd.
struct RemoteOptions {
  std::string listen;  // "tcp://HOST:PORT"
  std::string ca_path;
  std::string certificate_path;
  std::string key_path;
};

class RemoteApi {
 public:
  // Returns nothing if --listen was not given.
  [[nodiscard]] static Result<std::optional<RemoteApi>> open(const RemoteOptions& options);

  // Gives `server` the connection of each client that may use the API, until cancelled.
  Async<> serve(api::Server& server, std::size_t max_connections);

 private:
  Async<> serve_tls(api::Server& server, io::StreamPtr connection);

  io::ListenerPtr listener_;
  std::optional<io::TlsContext> tls_;
};

}  // namespace shoal::app

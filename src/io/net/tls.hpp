// TLS over a stream from io/net/socket.hpp. Certificates and keys are PEM.
#pragma once

#include <vector>

#include "io/net/stream.hpp"

namespace shoal::io {

struct TlsOptions {
  std::string certificates;  // Ours, then any issuers to send with it. A client may have none.
  std::string key;
  // The CAs that a peer's certificate must lead to. If empty, any is taken, and the caller must check the chain.
  std::string trusted;
  // Whether a server rejects a client that has no certificate. If not, the caller must check.
  bool requires_certificate = false;
  // Whether a certificate outside its dates is taken, for a caller that has a better check.
  bool ignore_dates = false;
  // For a client: the address or DNS name that the server's certificate must be for. If empty, none is checked.
  std::string server_host;
};

struct Secured {
  StreamPtr stream;
  std::vector<std::string> peer_chain;  // As the peer sent it, its own certificate first.
};

// Without a `server_host`, the caller identifies the peer from its chain.
class TlsContext {
 public:
  [[nodiscard]] static Result<TlsContext> create(const TlsOptions& options);

  // Neither handshake has a timeout of its own.
  Async<Result<Secured>> accept(StreamPtr plain) const;
  Async<Result<Secured>> connect(StreamPtr plain) const;

  struct Shared;

 private:
  explicit TlsContext(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<Shared> shared_;
};

}  // namespace shoal::io

// A gRPC client for calls with one request, each on a connection of its own.
#pragma once

#include "io/net/stream.hpp"

namespace shoal::io {

// Destroying a call cancels it.
class GrpcCall {
 public:
  virtual ~GrpcCall() = default;

  // The next response. If there is none, the error has the server's reason.
  virtual Async<Result<std::string>> next() = 0;
};

// `method` is such as "/package.Service/Method". The request is sent by the first `next`.
[[nodiscard]] Result<std::unique_ptr<GrpcCall>> start_grpc_call(StreamPtr stream, std::string_view method,
                                                                std::string_view request);

}  // namespace shoal::io

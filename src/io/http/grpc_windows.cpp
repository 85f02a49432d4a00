#include "io/http/grpc.hpp"

namespace shoal::io {

// Only etcd is called by gRPC, and a manager on Windows has none.
Result<std::unique_ptr<GrpcCall>> start_grpc_call(StreamPtr /*stream*/, std::string_view /*method*/,
                                                  std::string_view /*request*/) {
  return fail(ErrorKind::unsupported, "the Windows build has no gRPC client");
}

}  // namespace shoal::io

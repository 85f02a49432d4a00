#include "plan/commands/rpc_error.hpp"

namespace shoal::plan {
namespace {

std::string_view code_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid: return "InvalidArgument";
    case ErrorKind::conflict: return "AlreadyExists";
    case ErrorKind::unsupported: return "Unimplemented";
    default: return "Unknown";
  }
}

}  // namespace

Failure as_rpc(const Error& error) {
  return fail(error.kind, "rpc error: code = {} desc = {}", code_of(error.kind), error.message);
}

std::string_view without_rpc_prefix(std::string_view message) {
  constexpr std::string_view end = " desc = ";
  const std::size_t at = message.starts_with("rpc error: ") ? message.find(end) : std::string_view::npos;
  return at != std::string_view::npos ? message.substr(at + end.size()) : message;
}

Failure out_of_sequence() { return refuse(ErrorKind::internal, "update out of sequence"); }

}  // namespace shoal::plan

// Refusals as Swarm's manager words them. Clients match on the gRPC prefix, so it is kept.
#pragma once

#include "base/error.hpp"

namespace shoal::plan {

// Puts "rpc error: code = X desc = " before the message, with the code that goes with the error's kind.
[[nodiscard]] Failure as_rpc(const Error& error);

template <class... Args>
[[nodiscard]] Failure refuse(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  return as_rpc(Error{kind, fmt::vformat(format, fmt::make_format_args(args...))});
}

// For a request that is sound in itself, but that the cluster's state does not allow.
template <class... Args>
[[nodiscard]] Failure refuse_for_now(fmt::format_string<Args...> format, Args&&... args) {
  return fail(ErrorKind::invalid, "rpc error: code = FailedPrecondition desc = {}",
              fmt::vformat(format, fmt::make_format_args(args...)));
}

// For a refusal that no Docker client reads.
std::string_view without_rpc_prefix(std::string_view message);

// Callers match the end of this message, so no remedy follows it.
[[nodiscard]] Failure out_of_sequence();

}  // namespace shoal::plan

// Expected failures are values. Callers branch on the kind; the message names the cause and the remedy.
#pragma once

#include <fmt/core.h>

#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace shoal {

// Each value is the HTTP status that the API answers with.
enum class ErrorKind {
  invalid = 400,
  unauthorized = 401,
  forbidden = 403,
  not_found = 404,
  request_timeout = 408,
  conflict = 409,
  too_large = 413,
  internal = 500,
  unsupported = 501,
  unavailable = 503,
  timed_out = 504,
};

// The kind for a status that another program gave; `internal` if it is none of the above.
ErrorKind error_kind_of(int status);

struct Error {
  ErrorKind kind = ErrorKind::internal;
  std::string message;
  bool operator==(const Error&) const = default;
};

template <class T = void>
using Result = std::expected<T, Error>;
using Failure = std::unexpected<Error>;

template <class... Args>
[[nodiscard]] Failure fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  return Failure{Error{kind, fmt::vformat(format, fmt::make_format_args(args...))}};
}

// Hands the error of a failed result on to the caller: `if (!node) return propagate(node);`
template <class T>
[[nodiscard]] Failure propagate(const Result<T>& failed) {
  return Failure{failed.error()};
}

// Like `propagate` above, but puts what was being done in front: "<context>: <message>".
template <class T>
[[nodiscard]] Failure propagate(const Result<T>& failed, std::string_view context) {
  return fail(failed.error().kind, "{}: {}", context, failed.error().message);
}

template <class T>
bool failed_with(const Result<T>& result, ErrorKind kind) {
  return !result && result.error().kind == kind;
}

// "<what>: <the text of errno>". Call it straight after the system call that failed.
[[nodiscard]] Failure fail_errno(std::string_view what);

// Ends the process if one of our own invariants is broken. Never use it on input.
void expect(bool holds, std::string_view invariant);

}  // namespace shoal

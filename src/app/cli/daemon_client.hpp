// How Shoal's own commands call the daemon. A refusal fails with the daemon's own message.
#pragma once

#include "app/cli/daemon_address.hpp"
#include "base/codec.hpp"
#include "io/http/json_lines.hpp"

namespace shoal::app {

// The body of the answer.
Async<Result<std::string>> call_daemon(DaemonAddress daemon, std::string method, std::string path,
                                       std::string body = {}, io::Headers headers = {});

// For a command that watches something: a GET that is tried again for up to a minute, so that it outlasts an election.
Async<Result<Json>> poll_daemon(DaemonAddress daemon, std::string path);

// For an answer that is a stream, and may take any time.
Async<Result<io::JsonLines>> post_for_stream(DaemonAddress daemon, std::string path, std::string body);

template <class T>
Async<Result<T>> fetch_from_daemon(DaemonAddress daemon, std::string path) {
  auto call = call_daemon(std::move(daemon), "GET", std::move(path));
  const auto body = co_await call;
  co_return body ? decode<T>(*body) : propagate(body);
}

}  // namespace shoal::app

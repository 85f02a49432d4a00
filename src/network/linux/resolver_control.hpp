// The resolver's control socket, which the daemon and a newer resolver dial.
//
// The resolver sends each connection its instance ID: that of its executable and its router. The caller may then send
// one request. A resolver of release 0.1.0 exits on any request.
#pragma once

#include "io/net/stream.hpp"
#include "network/data_plane.hpp"

namespace shoal::network {

inline constexpr Duration resolver_timeout = 10s;
// For callers that have other work to do if the resolver hangs.
inline constexpr Duration resolver_prompt_timeout = 3s;

// Brings the redirects up to date (see dns_redirector.hpp). The reply is a JSON object of RedirectProblems.
inline constexpr std::string_view sync_request = "sync\n";
// The resolver exits, as another has taken over.
inline constexpr std::string_view stop_request = "stop\n";
// The resolver gives the containers back to the engine's resolver, and exits.
inline constexpr std::string_view leave_request = "leave\n";

inline std::string router_path(const Dirs& dirs) { return dirs.run + "/router"; }
inline std::string resolver_socket_path(const Dirs& dirs) { return dirs.run + "/resolver.sock"; }

// Text that differs between two files, and between two states of one. Empty if there is no such file.
std::string file_version(const std::string& path);
// The ID that a resolver has if it runs this process's executable for the current router.
std::string resolver_instance_id(const Dirs& dirs);

struct ResolverConnection {
  io::StreamPtr stream;
  std::string instance;
};

Async<Result<ResolverConnection>> connect_to_resolver(std::string path);

// Sends the request, and waits until the resolver has exited. Succeeds if none is running.
Async<Result<>> stop_resolver(const Dirs& dirs, std::string_view request);

}  // namespace shoal::network

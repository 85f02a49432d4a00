// One request being served, and what its handler can do: read the body, reply, edit the cluster, ask the engine.
#pragma once

#include "api/backend.hpp"
#include "api/render/event_log.hpp"
#include "api/request.hpp"
#include "engine/socket_redirect.hpp"
#include "io/async/sync.hpp"
#include "io/http/proxy.hpp"

namespace shoal::api {

// For the bodies that Shoal reads. Those that it streams to the engine, such as a build's context, have no limit.
inline constexpr std::size_t max_body_size = std::size_t{4} << 20;

// The state that all requests share.
struct ServerContext {
  Membership& membership;
  ClusterApi& cluster;
  LocalNode& local_node;
  engine::Client& engine;
  engine::SocketRedirect redirect;
  std::string shoal_version;
  std::optional<engine::EngineVersion> engine_version;  // The last one seen; kept while the engine is down.
  EventLog events;
  io::Condition cluster_changed;

  // Asks the engine for its API versions, and stores them in `engine_version`.
  Async<Result<>> refresh_engine_version();
  // The same with a short timeout and no error, for callers that must answer even when the engine hangs.
  Async<> try_refresh_engine_version();
  // Null on any node but a manager. The pointer is valid until the caller next suspends.
  const Snapshot* snapshot() const { return cluster.snapshot().value_or(nullptr); }
};

// A handler fails only while it has sent nothing. The error then becomes the reply.
using HandlerResult = Async<Result<>>;

struct RequestContext {
  ServerContext& context;
  io::Exchange& exchange;
  Request request;
  std::string engine_target;  // As the client escaped it, without the version.
  bool has_version_prefix = false;
  io::BodySource body_source = io::BodySource::client;

  // Fills `request.body`.
  Async<Result<>> read_body();
  Async<Result<Json>> read_json();

  Async<> reply(io::Response response) { return exchange.respond(std::move(response)); }
  Async<> reply(std::string json) { return reply(io::json_response(200, std::move(json))); }
  Async<> reply_empty() { return reply(io::Response{}); }
  // Submits the command, and replies as Docker does.
  HandlerResult submit(Command command);

  // Sets a query parameter of the request that goes to the engine.
  void set_parameter(std::string_view key, std::string value);

  // Hands the whole exchange to the engine, as a stream.
  HandlerResult forward();
  // The engine's whole reply, whatever its status.
  Async<Result<io::Response>> ask_engine();
  // Replies with the engine's JSON once `edit` has changed it. An error of the engine's passes unchanged.
  HandlerResult forward_edited(std::function<void(Json&)> edit);
  // The request to send to the engine, at the nearest API version that the engine serves.
  Async<Result<io::Request>> engine_request();
};

using Handler = HandlerResult (*)(RequestContext& call);

io::Response error_response(const Error& error);

}  // namespace shoal::api

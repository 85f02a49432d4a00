// One request being served, and what its handler can do: read the body, reply, edit the cluster, ask the engine.
#pragma once

#include "api/backend.hpp"
#include "api/limits.hpp"
#include "api/render/activity.hpp"
#include "api/render/event_log.hpp"
#include "api/render/json_list.hpp"
#include "api/request.hpp"
#include "engine/socket_redirect.hpp"
#include "io/async/sync.hpp"
#include "io/http/proxy.hpp"

namespace shoal::api {

// The state that all requests share.
struct ServerContext {
  Membership& membership;
  ClusterApi& cluster;
  LocalNode& local_node;
  SwarmImport& swarm_import;
  engine::Client& engine;
  engine::SocketRedirect redirect;
  std::string shoal_version;
  std::optional<engine::EngineVersion> engine_version;  // The last one seen; kept while the engine is down.
  EventLog events;
  Activity activity;
  io::Condition cluster_changed;
  ClientMemory memory;

  // Asks the engine for its API versions, and stores them in `engine_version`.
  Async<Result<>> refresh_engine_version();
  // The same with a short timeout and no error, for callers that must answer even when the engine hangs.
  Async<> try_refresh_engine_version();
  // Null on any node but a manager. The pointer is valid until the caller next suspends.
  const Snapshot* snapshot() const { return cluster.snapshot().value_or(nullptr); }
};

// A handler's error becomes the reply. If the reply has begun, the connection is closed instead.
using HandlerResult = Async<Result<>>;

struct RequestContext {
  ServerContext& context;
  io::Exchange& exchange;
  const Actor& actor;
  Request request;
  std::string engine_target;  // As the client escaped it, without the version.
  bool has_version_prefix = false;
  Instant began;
  std::optional<NodeId> node;  // If set, what would go to the engine goes to that node's API.
  io::BodySource body_source = io::BodySource::client;
  std::optional<io::MemoryReservation> body_memory;
  std::optional<io::MemoryReservation> decoded_memory;

  // The whole body, of at most `limit` bytes. It counts against the memory for bodies until the request is over.
  Async<Result<std::string>> read_bytes(std::size_t limit);
  // Fills `request.body`, replacing bytes that are not UTF-8 as Docker does.
  Async<Result<>> read_body(std::size_t limit = max_body_size);
  Async<Result<Json>> read_json();
  template <class T>
  Async<Result<T>> read_decoded() {
    const auto read = co_await read_body();
    if (!read) co_return propagate(read);
    co_return request.decoded<T>();
  }

  // A large response is replaced by an error while other clients hold all the memory for replies.
  Async<> reply(io::Response response);
  // Streams the list at the client's pace. `make_list` is called again if the reply has had to wait for memory.
  HandlerResult reply_with_list(std::function<ListReply()> make_list);
  Async<> reply(std::string json) { return reply(io::json_response(200, std::move(json))); }
  Async<> reply_empty() { return reply(io::Response{}); }
  // Submits the command, and replies as Docker does.
  HandlerResult submit(Command command);

  // Adds this request to the audit trail, as a call. An admin's request goes on without waiting for that, and any other
  // fails if the entry cannot be stored.
  Async<Result<>> record(std::string target = {}, std::string detail = {});

  // Sets a query parameter of the request that goes to the engine.
  void set_parameter(std::string_view key, std::string value);

  // Hands the whole exchange to the engine, as a stream.
  HandlerResult forward();
  // The same, for a change that the audit trail is to show.
  HandlerResult record_and_forward();
  // The engine's whole reply, whatever its status.
  Async<Result<io::Response>> ask_engine();
  // Replies with the engine's JSON once `edit` has changed it. An error of the engine's passes unchanged.
  HandlerResult forward_edited(std::function<void(Json&)> edit);
  // The request to send to the engine, at the nearest API version that the engine serves.
  Async<Result<io::Request>> engine_request();
};

// The entry for a request, with those of its parameters that cannot be secret.
AuditEntry describe_request(AuditKind kind, const Actor& actor, std::string_view method, const io::Target& target);
// Whether the leader has stored this node's queued entries within a few seconds.
Async<Result<>> flush_audit_entries(ServerContext& context);

using Handler = HandlerResult (*)(RequestContext& call);

io::Response error_response(const Error& error);

}  // namespace shoal::api

#include "api/node_client.hpp"

#include "io/async/job.hpp"
#include "io/http/whole_response.hpp"
#include "model/view/manager_info.hpp"

namespace shoal::api {
namespace {

// Workers are not trusted, and a manager may ask many at once.
constexpr std::size_t max_node_reply_size = std::size_t{8} << 20;

Result<> check_node_is_up(const Snapshot* snapshot, const NodeId& id) {
  const Node* node = snapshot != nullptr ? snapshot->find(id) : nullptr;
  if (snapshot != nullptr && node == nullptr) return fail(ErrorKind::not_found, "it has left the cluster");
  if (node != nullptr && node->status.state == NodeState::down)
    return fail(ErrorKind::unavailable, "it is down; see `docker node ls`");
  return {};
}

Result<> check_can_connect(const Snapshot& snapshot, const NodeId& id) {
  if (auto up = check_node_is_up(&snapshot, id); !up) return up;
  // A leader of 0.1.0 also records no node's release.
  const Node* leader = recorded_leader(snapshot.all<Node>());
  for (const Node* node : {leader, snapshot.find(id)}) {
    if (node == nullptr || has_feature(node->release, Feature::node_api)) continue;
    return fail(ErrorKind::unsupported, "{} runs an earlier release, which cannot pass this on; upgrade Shoal there",
                node->id == id ? "it" : "the leader");
  }
  return {};
}

Async<Result<io::Response>> exchange_whole(io::StreamPtr stream, io::Request request) {
  io::HttpConnection connection{std::move(stream)};
  request.headers.set("Host", "localhost");
  auto head = co_await connection.call(std::move(request));
  auto response = co_await io::read_whole_response(connection, std::move(head), max_node_reply_size);
  co_return response;
}

Async<Result<io::Response>> fail_when_node_is_lost(ServerContext& context, NodeId node) {
  const auto lost = co_await until_node_is_lost(context, std::move(node));
  co_return propagate(lost);
}

Async<Result<Json>> fetch_json_from_node(ServerContext& context, NodeId node, io::Request request) {
  const auto response = co_await send_to_node(context, node, std::move(request));
  if (!response) co_return propagate(response);
  if (response->status >= 400) co_return on_node(context, node, engine::to_error(*response));
  co_return response->body.empty() ? Json{} : Json::parse(response->body);
}

}  // namespace

Failure on_node(const ServerContext& context, const NodeId& node, const Error& error) {
  const Node* known = context.snapshot() != nullptr ? context.snapshot()->find(node) : nullptr;
  return fail(error.kind, "node {}: {}", known != nullptr ? known->description.hostname : to_string(node),
              error.message);
}

Async<Result<io::StreamPtr>> connect_node(ServerContext& context, NodeId node) {
  const auto snapshot = context.cluster.snapshot();
  if (!snapshot) co_return propagate(snapshot);
  if (const auto able = check_can_connect(**snapshot, node); !able) co_return on_node(context, node, able.error());
  auto stream = co_await context.cluster.connect_node(std::move(node));
  co_return stream;
}

Async<Result<>> until_node_is_lost(ServerContext& context, NodeId node) {
  const Node* leader = context.snapshot() != nullptr ? recorded_leader(context.snapshot()->all<Node>()) : nullptr;
  const NodeId carrier = leader != nullptr ? leader->id : node;
  while (true) {
    if (auto up = check_node_is_up(context.snapshot(), node); !up) co_return up;
    if (!check_node_is_up(context.snapshot(), carrier))
      co_return fail(ErrorKind::unavailable, "the manager that carried the connection to it is down; try again");
    co_await context.cluster_changed.wait();
  }
}

Async<Result<io::Response>> send_to_node(ServerContext& context, NodeId node, io::Request request) {
  auto stream = co_await connect_node(context, node);
  if (!stream) co_return propagate(stream);
  auto sending =
      io::race(exchange_whole(std::move(*stream), std::move(request)), fail_when_node_is_lost(context, node));
  auto response = co_await sending;
  if (!response) co_return on_node(context, node, response.error());
  co_return response;
}

Async<Result<Json>> call_node(ServerContext& context, NodeId node, std::string method, std::string target,
                              const Json& body) {
  io::Request request{
      .method = std::move(method), .target = std::move(target), .body = body.is_null() ? "" : body.dump()};
  return fetch_json_from_node(context, std::move(node), std::move(request));
}

}  // namespace shoal::api

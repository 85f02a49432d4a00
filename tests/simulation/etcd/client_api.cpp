#include "simulation/etcd/gateway.hpp"

#include "io/http/server.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation::etcd {
namespace {

constexpr std::size_t max_request_size = 16 << 20;

Json status_of(const Raft& raft) {
  Json status = Json::Object{{"header", header_of(raft.committed())}, {"version", "3.4.23"}};
  status.edit("header").set("member_id", raft.self().id);
  if (!raft.leader_id().empty()) status.set("leader", raft.leader_id());
  return status;
}

// etcd 3.4 lists the members that this one knows of, without asking the quorum.
Json list_members(const Raft& raft) {
  Json list;
  for (const Member& member : raft.membership().members) list.edit("members").push_back(describe_member(member));
  return list;
}

Async<Result<Json>> answer_client(Raft& raft, std::string path, Json request) {
  if (path == "maintenance/status") co_return status_of(raft);
  if (path == "maintenance/snapshot") co_return Json{Json::Object{}};  // Only asked for as a flush.
  if (!raft.membership().is_voter(raft.self().id)) co_return fail(ErrorKind::invalid, "rpc not supported for learner");
  if (path == "cluster/member/list") co_return list_members(raft);
  if (path == "maintenance/transfer-leadership") {
    auto transfer = raft.transfer_leadership(request["targetID"].string());
    auto transferred = co_await transfer;
    co_return transferred;
  }
  if (path == "kv/range") {
    auto barrier = raft.propose("", {});
    const auto passed = co_await barrier;
    co_return passed ? read_range(raft.committed(), request) : passed;
  }
  co_await pause(1ms, 20ms);  // For the disk.
  auto response = co_await raft.propose(std::move(path), std::move(request));
  co_return response;
}

std::string watch_line(std::string_view field, Json value) {
  Json message;
  message.edit("result").set(field, std::move(value));
  return message.dump() + "\n";
}

Async<> stream_changes(Raft& raft, io::Exchange& exchange, Json request) {
  io::Response head;
  co_await exchange.begin(std::move(head));
  std::string line = watch_line("created", true);
  std::int64_t next = request["start_revision"].integer();
  while (next >= raft.committed().compacted) {
    Json::Array events = events_since(raft.committed(), request, next);
    next = std::max(next, raft.committed().revision + 1);
    if (!events.empty()) line += watch_line("events", std::move(events));
    if (!line.empty()) co_await exchange.write_part(std::move(line));
    line = "";
    while (raft.committed().revision < next) co_await raft.until_changed();
  }
  line += watch_line("canceled", true);
  co_await exchange.write_part(std::move(line));
}

Async<> handle_client(Raft& raft, io::Exchange& exchange) {
  const auto text = co_await exchange.read_body(max_request_size);
  if (!text) co_return;
  Json request = must(Json::parse(*text));
  const std::string path = exchange.request().target.substr(std::string_view{"/v3/"}.size());
  if (path == "watch" && raft.membership().is_voter(raft.self().id)) {
    auto watch = io::race(stream_changes(raft, exchange, request["create_request"]), exchange.until_client_leaves());
    co_await watch;
    co_return;
  }
  const auto answer = co_await answer_client(raft, path, std::move(request));
  Json refusal;
  if (!answer) refusal.set("message", "etcdserver: " + answer.error().message);
  io::Response response = answer ? io::json_response(200, answer->dump()) : io::json_response(503, refusal.dump());
  co_await exchange.respond(std::move(response));
}

Async<> serve_client(Raft& raft, io::StreamPtr stream) {
  return io::serve_http(std::move(stream), std::bind_front(handle_client, std::ref(raft)));
}

}  // namespace

Async<> serve_clients(std::string socket, Raft& raft) {
  const io::ListenerPtr listener = must(io::listen_local(socket));
  while (raft.leader_id().empty()) co_await raft.until_changed();
  auto serving = io::serve(*listener, std::bind_front(serve_client, std::ref(raft)), SIZE_MAX);
  co_await serving;
}

}  // namespace shoal::simulation::etcd

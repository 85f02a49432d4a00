// HTTP/2 is left out. A call is a frame with the method and one with the request. Each frame that comes back is "+"
// and a response, or "-" and the reason for having none.
#include "simulation/etcd/client_api.hpp"

#include "base/text.hpp"
#include "io/http/grpc.hpp"
#include "io/net/socket.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation::etcd {
namespace {

std::string frame(std::string_view content) { return fmt::format("{}\n{}", content.size(), content); }

class FrameReader {
 public:
  explicit FrameReader(io::Stream& stream) : stream_(stream) {}

  Async<Result<std::string>> next() {
    while (true) {
      const auto [head, rest] = cut(input_, '\n');
      const std::size_t size = parse_integer<std::size_t>(head).value_or(0);
      if (rest && rest->size() >= size) {
        std::string content{rest->substr(0, size)};
        input_.erase(0, head.size() + 1 + size);
        co_return content;
      }
      const auto data = co_await stream_.read();
      if (!data || data->empty()) co_return fail(ErrorKind::unavailable, "the connection was closed");
      input_ += *data;
    }
  }

 private:
  io::Stream& stream_;
  std::string input_;
};

class FramedCall final : public io::GrpcCall {
 public:
  FramedCall(io::StreamPtr stream, std::string unsent) : stream_(std::move(stream)), unsent_(std::move(unsent)) {}

  Async<Result<std::string>> next() override {
    if (!unsent_.empty()) co_await stream_->write(std::exchange(unsent_, {}));
    const auto reply = co_await reader_.next();
    if (!reply) co_return reply;
    if (reply->starts_with('-')) co_return fail(ErrorKind::unavailable, "etcdserver: {}", reply->substr(1));
    co_return reply->substr(1);
  }

 private:
  io::StreamPtr stream_;
  FrameReader reader_{*stream_};
  std::string unsent_;
};

Async<Result<>> reply(io::Stream& stream, const Result<std::string>& response) {
  return stream.write(frame(response ? "+" + *response : "-" + response.error().message));
}

rpc::StatusResponse status_of(const Raft& raft) {
  return {.header = {number_of(raft.self().id), raft.committed().revision}, .leader = number_of(raft.leader_id())};
}

// etcd 3.4 lists the members that this one knows of, without asking the quorum.
rpc::MemberListResponse list_members(const Raft& raft) {
  rpc::MemberListResponse list;
  for (const Member& member : raft.membership().members) list.members.push_back(describe_member(member));
  return list;
}

Async<Result<std::string>> answer_client(Raft& raft, std::string method, std::string request) {
  if (method == rpc::StatusRequest::method) co_return protobuf::encode(status_of(raft));
  if (method == rpc::SnapshotRequest::method) co_return std::string{};  // Only asked for as a flush.
  if (!raft.membership().is_voter(raft.self().id)) co_return fail(ErrorKind::invalid, "rpc not supported for learner");
  if (method == rpc::MemberListRequest::method) co_return protobuf::encode(list_members(raft));
  if (method == rpc::MoveLeaderRequest::method) {
    auto transfer = raft.transfer_leadership(std::to_string(decoded<rpc::MoveLeaderRequest>(request).target_id));
    auto transferred = co_await transfer;
    co_return transferred;
  }
  if (method == rpc::RangeRequest::method) {
    auto barrier = raft.propose("", {});
    const auto passed = co_await barrier;
    co_return passed ? read_range(raft.committed(), decoded<rpc::RangeRequest>(request)) : passed;
  }
  co_await pause(1ms, 20ms);  // For the disk.
  auto response = co_await raft.propose(std::move(method), std::move(request));
  co_return response;
}

Async<> stream_changes(Raft& raft, io::Stream& stream, rpc::WatchCreateRequest request) {
  rpc::WatchResponse response;
  co_await reply(stream, protobuf::encode(response));
  for (std::int64_t next = request.start_revision; next >= raft.committed().compacted;) {
    response.events = events_since(raft.committed(), request, next);
    next = std::max(next, raft.committed().revision + 1);
    if (!response.events.empty()) co_await reply(stream, protobuf::encode(response));
    while (raft.committed().revision < next) co_await raft.until_changed();
  }
  response = {.canceled = true};
  co_await reply(stream, protobuf::encode(response));
}

Async<> serve_client(Raft& raft, io::StreamPtr stream) {
  FrameReader reader{*stream};
  auto method = co_await reader.next();
  auto request = co_await reader.next();
  if (!method || !request) co_return;
  if (*method == rpc::WatchRequest::method && raft.membership().is_voter(raft.self().id)) {
    auto watch =
        io::race(stream_changes(raft, *stream, decoded<rpc::WatchRequest>(*request).create), io::until_closed(*stream));
    co_await watch;
    co_return;
  }
  const auto response = co_await answer_client(raft, std::move(*method), std::move(*request));
  co_await reply(*stream, response);
}

}  // namespace

Async<> serve_clients(std::string socket, Raft& raft) {
  const io::ListenerPtr listener = must(io::listen_local(socket));
  while (raft.leader_id().empty()) co_await raft.until_changed();
  auto serving = io::serve(*listener, std::bind_front(serve_client, std::ref(raft)), SIZE_MAX);
  co_await serving;
}

}  // namespace shoal::simulation::etcd

shoal::Result<std::unique_ptr<shoal::io::GrpcCall>> shoal::io::start_grpc_call(StreamPtr stream,
                                                                               std::string_view method,
                                                                               std::string_view request) {
  using simulation::etcd::frame;
  return std::make_unique<simulation::etcd::FramedCall>(std::move(stream), frame(method) + frame(request));
}

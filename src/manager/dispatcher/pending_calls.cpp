#include "manager/dispatcher/pending_calls.hpp"

namespace shoal::manager {
namespace {

struct PendingCall {
  io::Future<Result<protocol::Reply>> reply;
  io::Job timer;
};

Async<Result<protocol::Reply>> await_reply(std::unique_ptr<PendingCall> call) {
  auto reply = co_await call->reply;
  co_return reply;
}

}  // namespace

Async<Result<protocol::Reply>> PendingCalls::add(NodeId node, protocol::CallId call, Duration timeout,
                                                 Error on_timeout) {
  auto pending = std::make_unique<PendingCall>();
  const auto promise = pending->reply.promise();
  pending->timer =
      io::Job{io::sleep_for(timeout), [promise, error = std::move(on_timeout)] { promise.set(Failure{error}); }};
  auto& calls = waiting_[std::move(node)];
  std::erase_if(calls, [](const auto& entry) { return !entry.second.is_awaited(); });
  calls.emplace(std::move(call), promise);
  return await_reply(std::move(pending));
}

void PendingCalls::deliver(const NodeId& node, const protocol::Message& reply, io::StreamPtr stream) {
  const auto answered = protocol::call_answered_by(reply);
  if (!answered) return;
  const auto calls = waiting_.find(node);
  if (calls == waiting_.end()) return;
  while (const auto call = calls->second.extract(*answered))
    call.mapped().set(protocol::Reply{reply, std::exchange(stream, nullptr)});
  if (calls->second.empty()) waiting_.erase(calls);
}

}  // namespace shoal::manager

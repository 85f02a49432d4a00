#include "agent/session/audit_queue.hpp"

#include "base/text.hpp"

namespace shoal::agent {
namespace {

constexpr std::size_t max_queued_audit_entries = 2000;
// Each message costs the leader a handshake and a commit, so a busy node sends its entries together.
constexpr Duration audit_batch_interval = 100ms;

}  // namespace

void AuditQueue::add(AuditEntry entry) {
  if (entries_.size() >= max_queued_audit_entries) {
    ++dropped_;
    return;
  }
  entries_.push_back(std::move(entry));
  added_.wake();
}

Async<> AuditQueue::until_stored() {
  if (entries_.empty()) co_return;
  const io::Future<> stored;
  std::erase_if(waiters_, [](const auto& waiter) { return !waiter.second.is_awaited(); });
  waiters_.emplace_back(stored_ + entries_.size(), stored.promise());
  co_await stored;
}

Async<> AuditQueue::run() {
  io::Backoff backoff{audit_batch_interval, 2s};
  while (true) {
    while (entries_.empty()) co_await added_.wait();
    const std::size_t count = std::min(entries_.size(), protocol::RecordAudit::max_entries);
    protocol::RecordAudit request{{entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(count)}};
    const bool is_stored = co_await send(std::move(request));
    if (is_stored) {
      note_stored(count);
      backoff.reset();
    }
    co_await io::sleep_for(backoff.next());
  }
}

Async<bool> AuditQueue::send(protocol::RecordAudit request) {
  auto leader = co_await dial_leader_();
  if (!leader) co_return false;
  request.sent_at = io::wall_time();
  const protocol::Message message = std::move(request);
  const auto answer = co_await leader->channel.ask(message, protocol::opening_timeout);
  co_return answer&& std::holds_alternative<protocol::Done>(*answer);
}

void AuditQueue::note_stored(std::size_t count) {
  const NodeId self = entries_.front().actor.node;
  entries_.erase(entries_.begin(), entries_.begin() + static_cast<std::ptrdiff_t>(count));
  stored_ += count;
  std::erase_if(waiters_, [this](const auto& waiter) {
    if (waiter.first <= stored_) waiter.second.set({});
    return waiter.first <= stored_;
  });
  if (dropped_ == 0) return;
  add({.kind = AuditKind::call,
       .time = io::wall_time(),
       .actor = {.node = self},
       .action = counted(std::exchange(dropped_, 0), "request") + " not recorded",
       .detail = "this node's queue was full"});
}

}  // namespace shoal::agent

// Takes the audit entries of this node's API to the leader. They wait in memory while there is none, so that a call to
// the local engine never depends on the cluster.
#pragma once

#include <deque>

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "protocol/transport.hpp"

namespace shoal::agent {

class AuditQueue {
 public:
  using Dialler = std::function<Async<Result<protocol::Callee>>()>;

  explicit AuditQueue(Dialler dial_leader) : dial_leader_(std::move(dial_leader)), job_(run()) {}

  // When the queue is full, the entry is only counted, and a later one gives that count.
  void add(AuditEntry entry);
  // Finishes once the leader has stored all that was added. The caller needs a timeout, and may outlive this object.
  Async<> until_stored();

 private:
  Async<> run();
  Async<bool> send(protocol::RecordAudit request);
  void note_stored(std::size_t count);

  Dialler dial_leader_;
  std::deque<AuditEntry> entries_;
  std::uint64_t stored_ = 0;
  std::uint64_t dropped_ = 0;
  std::vector<std::pair<std::uint64_t, io::Promise<>>> waiters_;  // Each with the count that it waits for.
  io::WakeSignal added_;
  io::Job job_;
};

}  // namespace shoal::agent

// What the agent has to tell the manager. It holds only the latest of each thing, so it cannot grow while the manager
// is away.
#pragma once

#include <set>

#include "io/async/sync.hpp"
#include "protocol/messages.hpp"

namespace shoal::agent {

class Outbox {
 public:
  void set_status(const TaskId& task, TaskStatus status);
  void forget(const TaskId& task);
  void set_applied(Revision revision);
  void set_report(protocol::NodeReport report);
  void set_lease_holders(protocol::LeaseHolders guests);
  // The request is sent again in each new session, until the caller drops the pointer.
  void request_lease(const std::shared_ptr<protocol::RequestLease>& request);
  const protocol::NodeReport& report() const { return report_; }

  // For a new session: the manager may have missed, or lost, anything that was sent before.
  void resend_all();
  // Waits until there is something to send. Nothing is sent before the first node report, which must come first.
  Async<std::vector<protocol::Message>> take();

 private:
  std::map<TaskId, TaskStatus> statuses_;
  std::set<TaskId> unsent_statuses_;
  std::optional<Revision> unsent_applied_;
  protocol::NodeReport report_;
  bool has_report_ = false;
  bool is_report_unsent_ = false;
  std::optional<protocol::LeaseHolders> unsent_lease_holders_;
  std::vector<std::weak_ptr<protocol::RequestLease>> lease_requests_;
  bool are_requests_unsent_ = false;
  io::WakeSignal changed_;
};

}  // namespace shoal::agent

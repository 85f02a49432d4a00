// Attaches plain containers to attachable networks (`docker run --network`). It gets address leases for them, and
// reports to the manager which container holds each lease. See model/objects/lease.hpp.
#pragma once

#include "agent/attachments/attachment_diff.hpp"
#include "agent/tasks/task_context.hpp"

namespace shoal::agent {

class AttachmentManager {
 public:
  explicit AttachmentManager(TaskContext& context) : context_(context), job_(run()) {}

  // On success the engine has the backing network, and the other nodes know the address.
  // Fails as `not_found` if the cluster has no such network.
  Async<Result<LeasedAttachment>> admit(AttachRequest request);
  void refuse(const protocol::LeaseRefused& refusal);

  // A container or the view may have changed.
  void reconcile_soon() { due_.wake(); }
  // Waits until the view lists the containers that the engine has now, but only briefly if the manager is away.
  Async<> until_current();

 private:
  std::optional<LeaseId> lease_to_share(const AttachRequest& request) const;
  std::shared_ptr<void> hold(const LeaseId& id);
  Async<Result<>> obtain(protocol::RequestLease request);
  Async<> run();
  Async<Result<>> resync();
  Async<Result<std::vector<Json>>> inspect_attached_containers();

  TaskContext& context_;
  std::multiset<LeaseId> held_;
  std::set<LeaseId> released_;  // Released but still in the view, so not to be shared.
  std::map<LeaseId, Failure> refusals_;
  std::uint64_t resyncs_begun_ = 0;
  std::uint64_t last_clean_resync_ = 0;
  io::WakeSignal due_;
  io::Job job_;
};

}  // namespace shoal::agent

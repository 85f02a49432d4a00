// Gets leases for this node's guests, and keeps the manager's idea of them equal to the engine's. See
// model/objects/lease.hpp.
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
  void look_again() { due_.wake(); }
  // Until the view agrees with the engine as it is now, or briefly if the manager is away.
  Async<> until_current();

 private:
  std::optional<LeaseId> lease_to_share(const AttachRequest& request) const;
  std::shared_ptr<void> hold(const LeaseId& id);
  Async<Result<>> obtain(protocol::RequestLease request);
  Async<> run();
  Async<Result<>> survey();
  Async<Result<std::vector<Json>>> inspect_guests();
  Async<Result<>> edit_resolvers(std::map<std::string, Ipv4> resolvers);

  TaskContext& context_;
  std::multiset<LeaseId> held_;
  std::set<LeaseId> given_back_;  // Still in the view, but not to be shared.
  std::map<LeaseId, Failure> refusals_;
  std::set<std::string> edited_resolv_confs_;
  std::uint64_t surveys_begun_ = 0;
  std::uint64_t last_agreeing_survey_ = 0;
  io::WakeSignal due_;
  io::Worker worker_;
  io::Job job_;
};

}  // namespace shoal::agent

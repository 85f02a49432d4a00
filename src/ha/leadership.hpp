// The components that run only on the leader, for one unbroken period of leading. A lone manager leads for as long as
// it runs.
#pragma once

#include "ha/membership_reconciler.hpp"
#include "io/async/detached_calls.hpp"

namespace shoal::ha {

class Leadership {
 public:
  // Makes a key for the store, and has it saved wherever it must be before a record is sealed with it.
  using KeyMaker = std::function<Async<Result<Bytes>>()>;

  Leadership(NodeId self, store::Store store, manager::Manager::Hooks hooks, Keyring keyring, KeyMaker make_key);

  manager::Manager& manager() { return manager_; }
  const Snapshot& snapshot() const { return manager_.snapshot(); }
  Revision draft_revision() const { return manager_.commit_loop().draft().revision(); }
  // To be called once the store is etcd.
  void start_reconciler(PeerTransport& peers, store::Etcd etcd);

  // Returns nothing if the command has not been run and should go to the next leader. The caller may outlive this
  // object.
  Async<Result<std::optional<CommandResult>>> submit(Submission submission) {
    return detached_calls_.run(run(std::move(submission)));
  }
  // See MembershipReconciler::resign. The caller may outlive this object.
  Async<Result<>> resign() { return detached_calls_.run(choose_successor()); }
  Async<> until_idle() { return detached_calls_.until_idle(); }
  std::optional<store::MemberId> successor() const { return reconciler_ ? reconciler_->successor() : std::nullopt; }

 private:
  Async<Result<std::optional<CommandResult>>> run(Submission submission);
  Async<Result<>> choose_successor();
  Async<Result<>> prepare_promotion(UpdateNode& command);
  Async<Result<CommandResult>> submit_under_new_key(Submission submission);

  NodeId self_;
  Keyring keyring_;
  KeyMaker make_key_;
  std::function<Async<Result<>>()> replicate_;
  manager::Manager manager_;
  std::optional<MembershipReconciler> reconciler_;
  io::DetachedCalls detached_calls_;
};

// The error for a command that a leader received but did not answer.
[[nodiscard]] Failure outcome_unknown();

}  // namespace shoal::ha

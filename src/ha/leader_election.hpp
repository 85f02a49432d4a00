// Leader election: starts and ends this manager's Leadership.
//
// A lone manager on SQLite always leads. On etcd, the leader is the manager whose etcd member is the Raft leader.
// Safety does not rest on that: each leadership begins by writing a claim, a fencing token, to the store, and etcd
// refuses every commit that is made under an earlier claim.
#pragma once

#include "ha/store_key_rotation.hpp"

namespace shoal::ha {

// Runs an attempt to take the lead, and abandons it without an error once `is_elected` is false. etcd drops the
// requests of a leader that has been deposed, and waiting for their timeout could make this manager miss its next
// election.
Async<Result<>> attempt_while_elected(Async<Result<>> attempt, std::function<bool()> is_elected);

class LeaderElection {
 public:
  // The leader calls `replicate` to move the store to etcd before it admits a second manager.
  LeaderElection(ManagerState& state, StoreKeyRotation& key_rotation, std::function<Async<Result<>>()> replicate)
      : state_(state), key_rotation_(key_rotation), replicate_(std::move(replicate)) {}

  // Starts following etcd's elections. To be called once the store is in etcd.
  void start() { loop_ = io::Job{follow_elections()}; }
  void begin_leadership(store::Store store);
  // A backend that commits to etcd under the claim. Its first failure ends the leadership.
  std::unique_ptr<store::Backend> open_fenced_backend(store::EtcdRevision claim);
  // For a daemon that is about to stop: hands the lead to another manager, if this one has it and the others have a
  // quorum. This manager then never leads again.
  Async<Result<>> step_down();

 private:
  Async<> follow_elections();
  Async<Result<>> hand_over(store::MemberId successor);
  Async<> until_another_leads() const;
  bool is_elected() const { return state_.supervisor && state_.supervisor->is_elected(); }
  bool is_deposed() const;
  Async<Result<>> take_lead();
  Async<> transfer_to_next_member();

  ManagerState& state_;
  StoreKeyRotation& key_rotation_;
  std::function<Async<Result<>>()> replicate_;
  bool has_lost_claim_ = false;
  io::Job loop_;
};

}  // namespace shoal::ha

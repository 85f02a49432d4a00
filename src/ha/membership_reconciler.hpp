// Makes etcd's members match the nodes whose role is manager, like SwarmKit's role manager. It runs on the leader, and
// takes the steps that member_list.hpp decides.
#pragma once

#include "ha/keyring.hpp"
#include "ha/member_list.hpp"
#include "ha/peer_transport.hpp"
#include "manager/manager.hpp"
#include "store/etcd.hpp"

namespace shoal::ha {

class MembershipReconciler {
 public:
  MembershipReconciler(NodeId self, manager::Manager& manager, PeerTransport& peers, store::Etcd etcd, Keyring keyring);

  // Promotes or demotes a node. Changes run one at a time and finish only when etcd agrees, so that each is checked
  // against the real membership. Returns nothing if the next leader should run the command.
  Async<Result<std::optional<CommandResult>>> change_role(UpdateNode command, Actor actor);

  // Chooses a successor, for a leader that is about to stop. It chooses none if the others would have no quorum.
  Async<Result<>> resign();

  // Set once this manager should hand the lead to that member.
  const std::optional<store::MemberId>& successor() const { return successor_; }

 private:
  Async<> run();
  Async<Result<MemberList>> poll_members();
  Async<> check_health(MemberStatus& member_status);
  Async<> keep_checking_health(MemberStatus& member_status);
  void record(const MemberList& member_list);
  Async<Result<>> step();
  Async<Result<>> take(Step step, MemberList member_list);
  Async<Result<>> add_member(MemberStatus candidate, MemberList member_list);
  void revert_promotion(const NodeId& candidate, const std::string& cause);
  Async<Result<>> await_role_change(NodeId node, NodeRole role);
  const Snapshot& state() const { return manager_.commit_loop().draft(); }
  void stage(Node node);

  NodeId self_;
  manager::Manager& manager_;
  PeerTransport& peers_;
  store::Etcd etcd_;
  Keyring keyring_;
  Instant started_at_ = io::now();
  std::optional<store::MemberId> successor_;
  std::map<NodeId, Instant> awaited_since_;
  std::map<NodeId, Instant> backoff_until_;
  std::map<NodeId, std::string> reverted_promotions_;  // Why each was reverted.
  bool is_busy_ = true;                                // A member is being added or removed.
  io::Semaphore change_lock_{1};
  io::Job running_;
};

}  // namespace shoal::ha

// Makes etcd's members the nodes whose role is manager. The leader runs it. See roll.hpp for the rules.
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

  // One at a time, and each finishes only when etcd agrees, so that the next is judged by what is then true.
  // Nothing if the command is for the next leader to run.
  Async<Result<std::optional<CommandResult>>> change_role(UpdateNode command);

  // Set once this manager should hand the lead to that member.
  const std::optional<store::MemberId>& successor() const { return successor_; }

 private:
  Async<> run();
  Async<Result<MemberList>> poll_members();
  Async<> inquire(MemberStatus& member_status);
  Async<> keep_inquiring(MemberStatus& member_status);
  void record(const MemberList& roll);
  Async<Result<>> step();
  Async<Result<>> take(Step step, MemberList roll);
  Async<Result<>> enrol(MemberStatus candidate, MemberList roll);
  void withdraw(const NodeId& candidate, const std::string& cause);
  Async<Result<>> await_role_change(NodeId node, NodeRole role);
  const Snapshot& state() const { return manager_.commit_loop().draft(); }
  void stage(Node node);

  NodeId self_;
  manager::Manager& manager_;
  PeerTransport& peers_;
  store::Etcd etcd_;
  Keyring keyring_;
  Instant appointed_at_ = io::now();
  std::optional<store::MemberId> successor_;
  std::map<NodeId, Instant> awaited_since_;
  std::map<NodeId, Instant> resting_until_;
  std::map<NodeId, std::string> withdrawn_;  // Why.
  bool is_busy_ = true;                      // Somebody is on the way in or out.
  io::Semaphore turn_{1};
  io::Job running_;
};

}  // namespace shoal::ha

// One member of the simulated etcd: Raft as etcd runs it, with pre-votes, learners and transfers of leadership, and a
// leader that steps down without a quorum. A change of membership takes effect when it is committed.
//
// It is short because a message can carry the leader's whole log; see log.hpp. A read is an entry that changes nothing.
#pragma once

#include "simulation/etcd/transport.hpp"

namespace shoal::simulation::etcd {

// What a member keeps on its disk.
struct RaftState {
  Member self;
  std::uint64_t term = 0;
  std::string voted_for;
  const LogEntry* last = &empty_log();
  const LogEntry* committed = &empty_log();
};

struct RaftTiming {
  Duration heartbeat_interval;
  Duration election_timeout;
};

class Raft {
 public:
  Raft(RaftState& state, Transport& transport, RaftTiming timing);

  const Member& self() const { return state_.self; }
  const std::string& leader_id() const { return leader_.id; }  // Empty while it knows none.
  const LogEntry& committed() const { return *state_.committed; }
  const Membership& membership() const { return *committed().membership; }
  bool is_removed() const { return is_removed_; }
  // Finishes at the next commit, or change of leader.
  Async<> until_changed() { return changed_.wait(); }

  // Gives the request's response once it is committed here. An empty method makes it a linearizable read's barrier.
  Async<Result<std::string>> propose(std::string method, std::string request);
  Async<Result<std::string>> transfer_leadership(std::string target);

 private:
  using Kind = Message::Kind;
  enum class Role { follower, pre_candidate, candidate, leader };

  struct Progress {
    const LogEntry* sent = nullptr;
    const LogEntry* matched = &empty_log();
  };

  struct Waiter {
    io::Promise<Result<std::string>> promise;
    bool is_read;
  };

  Async<> keep_ticking();
  Async<> keep_receiving();
  Async<Result<std::string>> await_commit(Ptr<Proposal> proposal);
  void tick();
  void handle(const Message& message);
  void handle_in_term(const Message& message);
  void answer_pre_vote(const Message& request);
  void answer_vote(const Message& request);
  void follow(const Message& request);
  void note_progress(const Message& reply);
  void become(Role role, const Member& leader = {});
  void campaign(Role role, bool is_transfer = false);
  void count_vote(const std::string& voter);
  void take_proposal(const Proposal& proposal);
  bool may_change_members(const Proposal& proposal) const;
  void replicate();
  void commit_what_is_matched();
  void commit(const LogEntry& entry);
  void send(const Member& to, Message message, std::size_t size = 0);
  bool hears_leader() const { return !leader_.id.empty() && elapsed_ < timing_.election_timeout; }

  RaftState& state_;
  Transport& transport_;
  RaftTiming timing_;
  Role role_ = Role::follower;
  Member leader_;
  Duration elapsed_{};  // Counted in ticks as in etcd, so a leader that was paused goes on leading at first.
  Duration campaign_after_{};
  std::set<std::string> supporters_;  // Those who voted for it, or have answered it as leader since its last check.
  std::map<std::string, Progress> progress_;
  std::string transferee_;
  std::map<std::string, Waiter> waiters_;  // By the proposal's ID.
  bool is_removed_ = false;
  io::Condition changed_;
  io::Job ticking_;
  io::Job receiving_;
};

}  // namespace shoal::simulation::etcd

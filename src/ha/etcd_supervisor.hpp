// Runs this manager's etcd: restarts, compacts and defragments it, and keeps the replica in memory up to date.
#pragma once

#include "io/async/detached_calls.hpp"
#include "store/etcd_server.hpp"
#include "store/replica.hpp"

namespace shoal::ha {

// The error for a cluster without a leader. It keeps Swarm's wording, which clients match.
[[nodiscard]] Failure no_leader();

// The callers of its coroutines may outlive it.
class EtcdSupervisor {
 public:
  struct Options {
    store::EtcdMemberConfig place;
    store::Cipher cipher;
    store::EtcdStart first_start = store::EtcdStart::resume;
    std::vector<std::string> other_members;
    std::function<void(const Diff&)> on_change;
    std::function<void()> on_status;  // Called after each poll of etcd's status.
    // Asks the other managers for keys that `cipher` lacks. True if it got any.
    std::function<Async<bool>()> fetch_keys;
    NodeId self;
  };

  explicit EtcdSupervisor(Options options);

  // Null until the replica has been loaded.
  const Snapshot* snapshot() const { return replica_.snapshot(); }
  // False if etcd's data is gone, or etcd keeps failing on it. The supervisor goes on trying, and discards nothing.
  bool has_store() const;
  // Whether this manager's own etcd is why `check_quorum` fails, rather than the lack of a leader.
  bool has_local_fault() const { return unreadable_store_ || machine_fault_ || !has_store() || is_hanging_; }
  const std::string& last_failure() const { return last_failure_; }
  bool is_elected() const { return !status_.leader.empty() && status_.leader == status_.self; }
  // Fails once there has been no leader for longer than an election takes, or the records cannot be read.
  [[nodiscard]] Result<> check_quorum() const;
  // Fails if etcd has refused to run because the cluster's version is later than its own, and is still that old.
  [[nodiscard]] Result<> check_version() const;

  // Like Replica's functions of the same names, but with timeouts. `catch_up` also fails as soon as `check_quorum`
  // does.
  Async<Result<>> catch_up();
  Async<Result<>> until_revision(Revision revision);

 private:
  Async<> supervise();
  bool is_being_demoted() const;
  Async<Result<>> run_once(store::EtcdStart how);
  Async<Result<>> check_machine() const;
  Async<Result<>> watch_status();
  Async<Result<>> follow();
  Async<> compact_periodically();
  Async<> trim_log_periodically();
  void record_status(const store::Etcd::Status& status);
  Async<Result<>> until_unavailable();

  Options options_;
  store::Etcd etcd_;
  store::Replica replica_;
  store::Etcd::Status status_;
  std::optional<Instant> leaderless_since_ = io::now();
  int failures_ = 0;
  std::string last_failure_;
  std::string logged_failure_;  // Empty once etcd has served again.
  bool is_hanging_ = false;     // It has served since it was started, but did not answer the last poll.
  std::optional<Error> unreadable_store_;
  std::optional<Error> machine_fault_;  // Why etcd cannot run on this machine, whatever state its data is in.
  std::optional<store::EtcdVersion> cluster_version_;  // Known once etcd has refused to run because of it.
  io::Condition status_changed_;
  io::DetachedCalls detached_calls_{no_leader().error()};
  io::Job supervising_;
};

}  // namespace shoal::ha

// Keeps this manager's etcd running and small, and its replica in step.
#pragma once

#include "io/async/detached_calls.hpp"
#include "store/etcd_server.hpp"
#include "store/replica.hpp"

namespace shoal::ha {

// In Swarm's words, which clients match.
[[nodiscard]] Failure no_leader();

// Callers may outlive it.
class EtcdSupervisor {
 public:
  struct Options {
    store::EtcdPlace place;
    store::Cipher cipher;
    store::EtcdStart first_start = store::EtcdStart::resume;
    std::vector<std::string> other_members;
    std::function<void(const Diff&)> on_change;
    std::function<void()> on_status;  // After each look at etcd.
    // Asks the other managers for keys that `cipher` lacks. True if it got any.
    std::function<Async<bool>()> fetch_keys;
  };

  explicit EtcdSupervisor(Options options);

  // Null until it has been loaded.
  const Snapshot* snapshot() const { return replica_.snapshot(); }
  // False if the data is gone, or etcd keeps failing on it. It goes on trying, and discards nothing.
  bool has_store() const;
  // Whether this manager's own etcd is why `check_quorum` fails, rather than the lack of a leader.
  bool has_local_fault() const { return too_new_ || obstacle_ || !has_store(); }
  const std::string& last_failure() const { return last_failure_; }
  bool is_elected() const { return !status_.leader.empty() && status_.leader == status_.self; }
  // Fails once there has been no leader for longer than an election takes, or the records cannot be read.
  [[nodiscard]] Result<> check_quorum() const;

  // As Replica's, but they end: the first with the outlook, and the second soon.
  Async<Result<>> catch_up();
  Async<Result<>> until_revision(Revision revision);

 private:
  Async<> restart_tasks();
  Async<Result<>> run_once(store::EtcdStart how);
  Async<Result<>> watch_status();
  Async<Result<>> follow();
  Async<> compact_periodically();
  void note(const store::Etcd::Status& status);
  Async<Result<>> until_unavailable();

  Options options_;
  store::Etcd etcd_;
  store::Replica replica_;
  store::Etcd::Status status_;
  std::optional<Instant> leaderless_since_ = io::now();
  int failures_ = 0;
  std::string last_failure_;
  std::optional<Error> too_new_;
  std::optional<Error> obstacle_;  // Why etcd cannot run on this machine, whatever state its data is in.
  io::Condition looked_;
  io::DetachedCalls detached_calls_{no_leader().error()};
  io::Job supervising_;
};

}  // namespace shoal::ha

// A copy in memory of what etcd holds, kept up to date. Every manager answers reads from one.
#pragma once

#include "io/async/sync.hpp"
#include "store/etcd.hpp"
#include "store/records.hpp"

namespace shoal::store {

class Replica {
 public:
  // `on_change` is called for each change. The first load calls it with an empty diff.
  Replica(Etcd etcd, Cipher cipher, std::function<void(const Diff&)> on_change)
      : etcd_(std::move(etcd)), cipher_(std::move(cipher)), on_change_(std::move(on_change)) {}

  // Null until the first load. The snapshot may lag behind the leader's.
  const Snapshot* snapshot() const { return snapshot_ ? &*snapshot_ : nullptr; }

  // The size of all the commits that it has followed, in bytes.
  std::size_t followed_size() const { return followed_size_; }

  // Loads and watches, through any absence of etcd. It ends only at records that it cannot read.
  Async<Result<>> follow();

  // Finishes once the snapshot holds every commit that was acknowledged before the call. That needs a quorum, and
  // this has no deadline.
  Async<> catch_up();
  Async<> until_revision(Revision revision);

 private:
  Result<> take_all(const Etcd::Records& records);
  Result<> take_commit(const Etcd::Records& records);
  void advance(const Diff& diff, EtcdRevision revision);

  Etcd etcd_;
  Cipher cipher_;
  std::function<void(const Diff&)> on_change_;
  std::optional<Snapshot> snapshot_;
  EtcdRevision seen_ = 0;
  std::size_t followed_size_ = 0;
  io::Condition advanced_;
};

}  // namespace shoal::store

// The cluster's state, in memory and on a backend.
//
// There are two snapshots, which share their objects. Decisions are made on the draft, so that each sees the ones
// before it without waiting for a disk. Clients and nodes are shown only the durable one.
#pragma once

#include "store/records.hpp"

namespace shoal::store {

class Store {
 public:
  static Async<Result<Store>> open(std::unique_ptr<Backend> backend, Cipher cipher);
  // `loaded` is what the backend holds.
  Store(std::unique_ptr<Backend> backend, Cipher cipher, const Snapshot& loaded);

  const Snapshot& draft() const { return draft_; }
  const Snapshot& durable() const { return durable_; }

  // Applies a batch to the draft. It is written by the next commit that starts.
  Diff stage(const Batch& batch);

  // Has the commit that writes what is staged also rewrite every other record, all with this cipher.
  void stage_cipher(Cipher cipher) { staged_cipher_ = std::move(cipher); }

  // Writes all that is staged, atomically, and returns what that changed in the durable snapshot.
  // If it fails, the draft goes back to the durable state, losing what was staged meanwhile too. One at a time.
  Async<Result<Diff>> commit();
  // Every commit stores the cluster time, which goes on from there after a reboot. From this instant on, `commit`
  // stores it even if nothing is staged, so that a reboot loses little of it.
  Instant checkpoint_due() const { return checkpoint_due_; }

  // Takes all the records, and returns a backend that holds them.
  using Mover = std::function<Async<Result<std::unique_ptr<Backend>>>(std::vector<Entry>)>;
  // Switches to the mover's backend, or keeps the current one if the mover fails. It must not be called during a
  // commit.
  Async<Result<>> move(Mover mover);

 private:
  std::unique_ptr<Backend> backend_;
  Cipher cipher_;
  Snapshot durable_;
  Snapshot draft_;
  Batch staged_;
  std::optional<Cipher> staged_cipher_;
  Instant checkpoint_due_;
};

}  // namespace shoal::store

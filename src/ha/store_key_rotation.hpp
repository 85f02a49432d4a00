// Replaces the key that encrypts the store.
//
// A quorum of managers saves the new key before any record is sealed with it, so every later quorum includes a manager
// that has it. A manager that was away asks the others for it when it meets a record that it cannot decrypt.
#pragma once

#include "ha/manager_state.hpp"

namespace shoal::ha {

class StoreKeyRotation {
 public:
  explicit StoreKeyRotation(ManagerState& state) : state_(state) {}

  // For the leader: makes a key, and returns it once a quorum of managers has saved it.
  Async<Result<Bytes>> make_store_key();
  // Adds the keys to this manager's saved configuration and to its keyring.
  Async<Result<>> save_store_keys(std::vector<Bytes> keys);
  // Asks the other managers for keys that the keyring lacks. True if it got any.
  Async<bool> fetch_store_keys();

 private:
  Async<Result<>> share_store_key(Bytes key);

  ManagerState& state_;
};

}  // namespace shoal::ha

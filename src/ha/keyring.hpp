// The keys that a manager knows for the store.
//
// One commit moves every record to a new key, so the store is always sealed with a single key. A manager saves the new
// key before that commit and keeps the old one after it, so it can read the store wherever a crash leaves it. The key
// that last opened a record is the one in use.
#pragma once

#include <memory>

#include "base/encoding.hpp"
#include "store/records.hpp"

namespace shoal::ha {

// Copies share their keys.
class Keyring {
 public:
  // There must be at least one. The first is in use until a record shows otherwise.
  explicit Keyring(std::vector<Bytes> keys) : keys_(std::make_shared<std::vector<Bytes>>(std::move(keys))) {}

  const Bytes& in_use() const { return keys_->front(); }
  const std::vector<Bytes>& all() const { return *keys_; }
  // Returns false if the key was known already, or has the wrong size.
  bool add(const Bytes& key);
  void use(const Bytes& key);

  // Seals with the key in use, and unseals with any.
  store::Cipher cipher() const;

 private:
  std::shared_ptr<std::vector<Bytes>> keys_;
};

store::Cipher cipher_for(const Bytes& key);

}  // namespace shoal::ha

// The settings and keys that a manager saves in node.json, beside its node's identity.
#pragma once

#include "base/fields.hpp"
#include "ha/keyring.hpp"

namespace shoal::ha {

struct ManagerConfig {
  HostPort listen;
  Bytes store_key;             // Empty until a new manager has been told to join etcd.
  bool is_replicated = false;  // The store is in etcd, not in SQLite.
  std::string peer_certificate;
  std::string peer_key;
  std::vector<Bytes> spare_store_keys;  // Former and proposed keys, newest first; see keyring.hpp.

  Keyring keyring() const;
  void add_store_key(const Bytes& key);
  void use_store_key(const Bytes& key);
  // A copy for a manager on etcd, with a new peer certificate.
  [[nodiscard]] Result<ManagerConfig> replicated(const NodeId& self) const;
  static Fields<ManagerConfig> fields();
};

}  // namespace shoal::ha

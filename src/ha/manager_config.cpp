#include "ha/manager_config.hpp"

#include "base/codec.hpp"
#include "io/async/loop.hpp"
#include "protocol/credentials.hpp"

namespace shoal::ha {
namespace {

constexpr std::size_t max_spare_keys = 16;

}  // namespace

Fields<ManagerConfig> ManagerConfig::fields() {
  return {
      field<&ManagerConfig::listen>("ListenAddress"),     field<&ManagerConfig::store_key>("StoreKey"),
      field<&ManagerConfig::is_replicated>("Replicated"), field<&ManagerConfig::peer_certificate>("PeerCertificate"),
      field<&ManagerConfig::peer_key>("PeerKey"),         field<&ManagerConfig::spare_store_keys>("SpareStoreKeys")};
}

Keyring ManagerConfig::keyring() const {
  Keyring keyring{{store_key}};
  for (const Bytes& key : spare_store_keys) keyring.add(key);
  return keyring;
}

void ManagerConfig::add_store_key(const Bytes& key) {
  if (key.empty() || key == store_key) return;
  std::erase(spare_store_keys, key);
  spare_store_keys.insert(spare_store_keys.begin(), key);
  if (spare_store_keys.size() > max_spare_keys) spare_store_keys.pop_back();
}

void ManagerConfig::use_store_key(const Bytes& key) {
  std::erase(spare_store_keys, key);
  add_store_key(std::exchange(store_key, key));
}

Result<ManagerConfig> ManagerConfig::replicated(const NodeId& self) const {
  const auto peer = pki::create_self_signed(protocol::subject_for({"peers"}, self, NodeRole::manager), io::wall_time());
  if (!peer) return propagate(peer);
  return ManagerConfig{listen, store_key, true, peer->certificate, peer->key, spare_store_keys};
}

}  // namespace shoal::ha

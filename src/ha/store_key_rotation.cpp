#include "ha/store_key_rotation.hpp"

#include "pki/secret.hpp"

namespace shoal::ha {
namespace {

constexpr Duration key_exchange_timeout = 10s;

}  // namespace

Async<Result<Bytes>> StoreKeyRotation::make_store_key() {
  const Bytes key{pki::random_bytes(pki::sealing_key_size)};
  const std::vector<Bytes> keys{key};
  auto saved = co_await save_store_keys(keys);
  if (saved && state_.config.is_replicated) saved = co_await share_store_key(key);
  if (!saved) co_return propagate(saved);
  co_return key;
}

Async<Result<>> StoreKeyRotation::save_store_keys(std::vector<Bytes> keys) {
  for (const Bytes& key : keys) {
    const auto lock = co_await state_.store_lock.acquire();
    const auto saved = co_await state_.dependencies.save_store_key(key);
    if (!saved) co_return saved;
    state_.config.add_store_key(key);
    state_.keyring.add(key);
  }
  co_return {};
}

Async<Result<>> StoreKeyRotation::share_store_key(Bytes key) {
  const auto members = co_await state_.etcd.members();
  if (!members) co_return propagate(members);
  const protocol::Message offer = protocol::StoreKeys{{key}};
  std::size_t voters = 0;
  std::size_t holders = 1;
  for (const store::Etcd::ClusterMember& member : *members) {
    const NodeId node{member.name};
    if (!member.is_learner) ++voters;
    if (node == state_.self()) continue;
    const auto answer = co_await state_.peers->ask(node, offer, key_exchange_timeout);
    if (!answer) continue;
    if (std::holds_alternative<protocol::NotLeader>(*answer)) {
      co_return fail(ErrorKind::unavailable, "manager {} runs a Shoal that cannot change keys; upgrade it first", node);
    }
    if (std::holds_alternative<protocol::StoreKeys>(*answer) && !member.is_learner) ++holders;
  }
  if (2 * holders > voters) co_return {};
  co_return fail(ErrorKind::unavailable,
                 "only {} of {} managers could save the new key; run `shoal doctor` on the others, and retry", holders,
                 voters);
}

// Fetched keys are not saved here. The one in use is saved later, together with the unlock key that then protects it.
Async<bool> StoreKeyRotation::fetch_store_keys() {
  const ManagerInfos managers = state_.managers;
  const protocol::Message request = protocol::StoreKeys{};
  for (const auto& manager : managers) {
    if (manager.first == state_.self()) continue;
    const auto answer = co_await state_.peers->ask(manager.first, request, key_exchange_timeout);
    const auto* held = answer ? std::get_if<protocol::StoreKeys>(&*answer) : nullptr;
    if (held == nullptr) continue;
    bool has_new_key = false;
    for (const Bytes& key : held->keys) has_new_key |= state_.keyring.add(key);
    if (has_new_key) co_return true;
  }
  co_return false;
}

}  // namespace shoal::ha

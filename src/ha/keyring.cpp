#include "ha/keyring.hpp"

#include <algorithm>

#include "pki/secret.hpp"

namespace shoal::ha {
namespace {

Result<std::string> unseal_with_any(std::vector<Bytes>& keys, std::string_view label, std::string_view sealed) {
  auto plain = pki::unseal(keys.front().data, label, sealed);
  for (auto key = keys.begin() + 1; !plain && key != keys.end(); ++key) {
    plain = pki::unseal(key->data, label, sealed);
    if (plain) std::rotate(keys.begin(), key, key + 1);
  }
  return plain;
}

}  // namespace

bool Keyring::add(const Bytes& key) {
  if (key.data.size() != pki::sealing_key_size || std::ranges::count(*keys_, key) > 0) return false;
  keys_->push_back(key);
  return true;
}

void Keyring::use(const Bytes& key) {
  add(key);
  const auto found = std::ranges::find(*keys_, key);
  if (found != keys_->end()) std::rotate(keys_->begin(), found, found + 1);
}

store::Cipher Keyring::cipher() const {
  return {.seal = [keys = keys_](std::string_view label,
                                 std::string_view plain) { return pki::seal(keys->front().data, label, plain); },
          .unseal = [keys = keys_](std::string_view label,
                                   std::string_view sealed) { return unseal_with_any(*keys, label, sealed); }};
}

store::Cipher cipher_for(const Bytes& key) { return Keyring{{key}}.cipher(); }

}  // namespace shoal::ha

#include "network/paths/keys.hpp"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "base/codec.hpp"
#include "base/versioned.hpp"
#include "model/objects/network_info.hpp"

namespace shoal::network {
namespace {

constexpr int keys_format = 1;

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Derivation = std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)>;

const unsigned char* readable(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* writable(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

Bytes blank_key() { return {std::string(public_key_size, '\0')}; }

// Any 32 bytes are a private key.
Bytes random_key() {
  Bytes key = blank_key();
  expect(RAND_priv_bytes(writable(key.data), public_key_size) == 1, "the system gives random bytes");
  return key;
}

Key open_private(const Bytes& key) {
  return {EVP_PKEY_new_raw_private_key(EVP_PKEY_X25519, nullptr, readable(key.data), key.data.size()), EVP_PKEY_free};
}

Key open_public(const Bytes& key) {
  return {EVP_PKEY_new_raw_public_key(EVP_PKEY_X25519, nullptr, readable(key.data), key.data.size()), EVP_PKEY_free};
}

}  // namespace

Fields<Keys> Keys::fields() { return {field<&Keys::probe>("Probe"), field<&Keys::wireguard>("WireGuard")}; }

Keys make_keys() { return {random_key(), random_key()}; }

std::string save_keys(const Keys& keys) { return encode_versioned(keys, keys_format); }

Result<Keys> load_keys(std::string_view saved) {
  auto keys = decode_versioned<Keys>(saved, keys_format);
  if (failed_with(keys, ErrorKind::unsupported)) return keys;
  if (keys && keys->probe.data.size() == public_key_size && keys->wireguard.data.size() == public_key_size) return keys;
  return fail(ErrorKind::invalid, "it does not hold two keys");  // The parser's own message might quote one.
}

Bytes public_key_of(const Bytes& private_key) {
  const Key pair = open_private(private_key);
  Bytes key = blank_key();
  std::size_t size = key.data.size();
  expect(pair && EVP_PKEY_get_raw_public_key(pair.get(), writable(key.data), &size) == 1, "our key is an X25519 key");
  return key;
}

std::optional<Bytes> shared_secret(const Bytes& private_key, const Bytes& others_public_key) {
  const Key own = open_private(private_key);
  const Key other = open_public(others_public_key);
  const Derivation derivation{EVP_PKEY_CTX_new(own.get(), nullptr), EVP_PKEY_CTX_free};
  Bytes secret = blank_key();
  std::size_t size = secret.data.size();
  if (other && derivation && EVP_PKEY_derive_init(derivation.get()) == 1 &&
      EVP_PKEY_derive_set_peer(derivation.get(), other.get()) == 1 &&
      EVP_PKEY_derive(derivation.get(), writable(secret.data), &size) == 1) {
    return secret;
  }
  ERR_clear_error();  // Or TLS connections on this thread would report the error as theirs.
  return std::nullopt;
}

std::string tag_of(std::string_view message, const Bytes& secret) {
  std::string tag(EVP_MAX_MD_SIZE, '\0');
  expect(HMAC(EVP_sha256(), secret.data.data(), static_cast<int>(secret.data.size()), readable(message), message.size(),
              writable(tag), nullptr) != nullptr,
         "OpenSSL has SHA-256");
  tag.resize(tag_size);
  return tag;
}

bool has_tag(std::string_view message, std::string_view tag, const Bytes& secret) {
  return tag.size() == tag_size && CRYPTO_memcmp(tag_of(message, secret).data(), tag.data(), tag_size) == 0;
}

}  // namespace shoal::network

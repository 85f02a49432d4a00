// A node's two X25519 key pairs, and the authentication of probes. Only the public keys leave the node.
#pragma once

#include <optional>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/fields.hpp"

namespace shoal::network {

// The private keys.
struct Keys {
  Bytes probe;
  Bytes wireguard;

  static Fields<Keys> fields();
};

Keys make_keys();
// The form on disk, which carries a format version.
std::string save_keys(const Keys& keys);
[[nodiscard]] Result<Keys> load_keys(std::string_view saved);

Bytes public_key_of(const Bytes& private_key);

// The X25519 shared secret. Returns nothing if the other node's key is invalid.
std::optional<Bytes> shared_secret(const Bytes& private_key, const Bytes& others_public_key);

inline constexpr std::size_t tag_size = 16;
// HMAC-SHA-256, truncated to `tag_size`.
std::string tag_of(std::string_view message, const Bytes& secret);
bool has_tag(std::string_view message, std::string_view tag, const Bytes& secret);

}  // namespace shoal::network

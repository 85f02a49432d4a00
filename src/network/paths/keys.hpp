// A node's two X25519 key pairs, and what is done with them. Only the public halves leave the node.
#pragma once

#include <optional>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/fields.hpp"

namespace shoal::network {

// The private halves.
struct Keys {
  Bytes probe;
  Bytes wireguard;

  static Fields<Keys> fields();
};

Keys make_keys();
// The form on disk, which carries a format version.
std::string save_keys(const Keys& keys);
[[nodiscard]] Result<Keys> load_keys(std::string_view saved);

Bytes public_half(const Bytes& private_key);

// What only the holders of the two pairs can work out. Nothing if the other's key is no real one.
std::optional<Bytes> shared_secret(const Bytes& private_key, const Bytes& others_public_key);

inline constexpr std::size_t tag_size = 16;
// HMAC-SHA-256, cut short.
std::string tag_of(std::string_view message, const Bytes& secret);
bool has_tag(std::string_view message, std::string_view tag, const Bytes& secret);

}  // namespace shoal::network

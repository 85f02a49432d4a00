// Random secrets, digests, and sealing data at rest.
#pragma once

#include <string>

#include "base/error.hpp"

namespace shoal::pki {

std::string random_bytes(std::size_t size);
std::string sha256(std::string_view data);

// Compares in constant time.
bool equal_secrets(std::string_view a, std::string_view b);

inline constexpr std::size_t sealing_key_size = 32;

// Encrypts with AES-256-GCM. `label` is the associated data, so one record cannot be swapped for another.
std::string seal(std::string_view key, std::string_view label, std::string_view plain);
[[nodiscard]] Result<std::string> unseal(std::string_view key, std::string_view label, std::string_view sealed);

}  // namespace shoal::pki

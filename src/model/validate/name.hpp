// The shapes that Docker allows for the names of objects and images.
#pragma once

#include <string_view>

#include "base/error.hpp"

namespace shoal {

constexpr bool is_alphanumeric(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

// Whether every character is a letter, a digit or one of `others`.
bool consists_of(std::string_view text, std::string_view others);

// For services and networks.
[[nodiscard]] Result<> check_dns_name(std::string_view name);
// For secrets and configs.
[[nodiscard]] Result<> check_blob_name(std::string_view name);

// Whether it has the form [REGISTRY/]PATH[:TAG][@DIGEST].
bool is_image_reference(std::string_view text);

}  // namespace shoal

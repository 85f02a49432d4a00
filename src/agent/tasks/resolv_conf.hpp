// Our lines in the resolv.conf that the engine writes for a container.
#pragma once

#include <functional>
#include <optional>

#include "base/address.hpp"

namespace shoal::agent {

// The text with our `nameserver` line at the top, or with that line removed if `resolver` is empty.
std::string with_resolver(std::string_view resolv_conf, std::optional<Ipv4> resolver);

// The text with a fallback server, for when the engine's own resolver does not answer.
std::string with_fallback(std::string_view resolv_conf, std::string_view server);

// Rewrites the file through `edit`. It blocks, and succeeds if the file no longer exists.
[[nodiscard]] Result<> edit_resolv_conf(const std::string& path,
                                        const std::function<std::string(std::string_view)>& edit);

}  // namespace shoal::agent

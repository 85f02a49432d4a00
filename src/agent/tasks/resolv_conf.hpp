// Our lines in the resolv.conf that the engine writes for a container.
#pragma once

#include <functional>
#include <optional>

#include "base/address.hpp"

namespace shoal::agent {

// With our line at its top, or without it.
std::string with_resolver(std::string_view resolv_conf, std::optional<Ipv4> resolver);

// With a server to ask when the engine's own does not answer.
std::string with_fallback(std::string_view resolv_conf, std::string_view server);

// Blocks. A file that has gone is no failure.
[[nodiscard]] Result<> edit_resolv_conf(const std::string& path,
                                        const std::function<std::string(std::string_view)>& edit);

}  // namespace shoal::agent

// Checks a network's driver options, so that none that is misspelt or malformed is accepted and then ignored.
#pragma once

#include "model/objects/network.hpp"

namespace shoal {

// Accepts options that resemble no known one, because tools store their own, and all options of a plugin's network.
[[nodiscard]] Result<> check_options(const NetworkSpec& spec);

inline constexpr std::string_view encrypted_option = "encrypted";
inline constexpr std::string_view mtu_option = "com.docker.network.driver.mtu";
inline constexpr std::uint32_t min_network_mtu = 576;

}  // namespace shoal

// The flags that the packaged service gives the daemon, so that Shoal's other commands need not be told them again.
#pragma once

#include <string>

namespace shoal::app {

inline constexpr const char* service_environment_file = "/etc/default/shoal";

// The value of SHOAL_FLAGS in the text of that file, which has the syntax of systemd's EnvironmentFile.
std::string service_flags_in(std::string_view environment_file);

}  // namespace shoal::app

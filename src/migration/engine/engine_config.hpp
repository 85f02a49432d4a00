// Sets `live-restore` in the engine's daemon.json for a moment. Every call blocks.
//
// The user's file waits beside it as a hard link, so it comes back exactly as it was, and the path is never missing.
#pragma once

#include <string>

#include "base/error.hpp"

namespace shoal::migration {

[[nodiscard]] Result<> check_can_override(const std::string& config_file);
[[nodiscard]] Result<> override_live_restore(const std::string& config_file, bool is_on);
// Fails if the user's own file has `live-restore`, with which an engine in a Swarm does not start.
[[nodiscard]] Result<> check_allows_swarm(const std::string& config_file);
// Does nothing if the file is the user's own.
[[nodiscard]] Result<> restore_config(const std::string& config_file);

}  // namespace shoal::migration

// Keeps the router's link in the engine's firewalld zone, `docker`, from which the host forwards. Every call blocks.
//
// The link is added to the permanent configuration too, so a reload does not drop it, even while the daemon is down.
// Each call succeeds at once if firewalld is not running.
#pragma once

#include "base/error.hpp"

namespace shoal::network {

// Leaves the link alone if an administrator has put it in another zone.
[[nodiscard]] Result<> join_firewalld_zone();
[[nodiscard]] Result<> leave_firewalld_zone();
[[nodiscard]] Result<bool> lacks_firewalld_zone();

}  // namespace shoal::network

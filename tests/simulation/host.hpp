// What the simulated operating system knows of a machine, with the faults that it can have.
#pragma once

#include "base/address.hpp"
#include "base/time.hpp"

namespace shoal::simulation {

struct Host {
  std::string name;
  Ipv4 address;
  bool is_on = false;
  bool is_cut_off = false;
  bool is_control_blocked = false;  // Its router can still be reached.
  bool has_slow_link = false;
  bool is_disk_full = false;
  bool runs_old_release = false;  // See old_release.hpp.
  Duration clock_error{};         // How far its wall clock is ahead.
  Instant booted_at;              // In true time. Its monotonic clock counts from there.
  Instant paused_until;           // None of its processes runs before then.
};

}  // namespace shoal::simulation

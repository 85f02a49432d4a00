// What can go wrong with one machine for a while.
#pragma once

#include "base/enum.hpp"
#include "simulation/machine.hpp"

namespace shoal::simulation {

enum class Fault {
  daemon_killed,
  daemon_stopped,
  daemon_upgraded,
  engine_killed,
  engine_stopped,
  engine_hung,
  removals_failing,
  cut_off,
  control_blocked,
  slow_link,
  power_cut,
  paused,
  clock_stepped,  // It may stay wrong afterwards.
  kernel_refusing,
  disk_full,
  etcd_killed,
  task_crashed,
  link_deleted
};

constexpr auto names(Fault /*fault*/) {
  return std::array{"daemon killed", "daemon stopped",   "daemon upgraded", "engine killed",   "engine stopped",
                    "engine hung",   "removals failing", "cut off",         "control blocked", "slow link",
                    "power cut",     "paused",           "clock stepped",   "kernel refusing", "disk full",
                    "etcd killed",   "task crashed",     "link deleted"};
}

inline std::string_view to_string(Fault fault) { return shoal::to_string(fault); }

// Finishes once the fault is over.
Async<> suffer(Machine& machine, Fault fault, Duration length);

}  // namespace shoal::simulation

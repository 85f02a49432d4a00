// Chooses the number of replicas of each service that has the label shoal.autoscale.
//
// Each measurement gives a recommendation: the fewest replicas at which the average task is within its CPU target. The
// service grows once two in a row ask for that, and shrinks only to the highest of the whole cooldown. With a margin
// above the target before it grows, a steady load therefore gives a steady number.
//
// Recommendations are not stored. A new leader begins each cooldown again, and so does scaling by hand.
#pragma once

#include <deque>

#include "plan/decision.hpp"

namespace shoal::plan {

// In cores.
using CpuByTask = std::map<TaskId, double>;

// By node. A task that has only just started is left out, since its use says little about the load.
std::map<NodeId, std::set<TaskId>> tasks_to_measure(const Snapshot& snapshot, Timestamp now);

class Autoscaler {
 public:
  // To be called after each measurement. It gives the services whose number of replicas changes. They keep their
  // versions, so no client's update goes stale.
  Batch decide(const Snapshot& snapshot, const CpuByTask& cpu, Timestamp now);

 private:
  struct Recommendation {
    Timestamp time;
    std::uint64_t replicas = 0;
  };

  struct History {
    std::deque<Recommendation> recommendations;  // Oldest first.
    std::uint64_t replicas = 0;                  // As the last decision left them.
  };

  std::map<ServiceId, History> histories_;
};

// Gives a spec the number of replicas that the autoscaler has chosen for `current`, within the spec's own bounds.
// `current` is null for a new service.
void keep_autoscaled_count(ServiceSpec& spec, const ServiceSpec* current);

}  // namespace shoal::plan

// The services that the orchestrator has to look at, in an order that lets no large one hold up the others.
//
// A service is served until it has no more writes. One that uses up the round's allowance first goes to the backlog,
// where the services take turns. The backlog has an allowance of its own, so neither kind of work can starve the other.
#pragma once

#include "plan/controllers/round_allowance.hpp"
#include "plan/controllers/unique_queue.hpp"

namespace shoal::plan {

class ServiceQueue {
 public:
  // The service may have been removed.
  void insert(const ServiceId& service);
  bool empty() const { return recent_.services.empty() && backlog_.services.empty(); }

  // The service to orchestrate now, or nothing if the rest must wait for the next round.
  std::optional<ServiceId> next();
  // Accounts for one pass over the service that `next` returned, and for the batch that came of it.
  void record_pass(const Snapshot& snapshot, const Batch& batch);
  void begin_round();

 private:
  struct Lane {
    UniqueQueue<ServiceId> services;
    RoundAllowance allowance{1};
  };

  Lane* open_lane();

  Lane recent_;
  Lane backlog_;
};

}  // namespace shoal::plan

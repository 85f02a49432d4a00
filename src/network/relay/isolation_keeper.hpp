// Keeps a relay node's TaskFirewall up to date, and starts containers so that none gets past it.
//
// On Windows a task can get its rules only once it has started. Starts therefore take turns, and each is followed by
// its rules. So at most one task lacks them at a time, and the rules of the others keep that one out.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/async/worker.hpp"
#include "network/relay/task_firewall.hpp"

namespace shoal::network {

class IsolationKeeper {
 public:
  void set(Isolation isolation);
  Async<Result<>> clear();

  // Runs `start`, unless a task that this one must not reach may have no rules.
  Async<Result<>> start_task(Ipv4 address, Async<Result<>> start);

  // Of the latest attempt.
  const Result<>& result() const { return outcome_.result; }

 private:
  Async<> enforce();
  Async<> keep_enforcing();

  std::optional<Isolation> isolation_;
  TaskFirewall::Outcome outcome_;
  io::Semaphore start_turn_{1};
  io::Semaphore firewall_turn_{1};
  io::WakeSignal changed_;
  const std::unique_ptr<TaskFirewall> firewall_ = open_task_firewall();
  io::Worker worker_;  // Its own, so that an HNS that hangs delays no published port.
  io::Job loop_{keep_enforcing()};
};

}  // namespace shoal::network

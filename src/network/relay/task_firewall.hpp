// Enforces an Isolation: with ACLs on HNS endpoints on Windows, and with nftables on Linux. Every call blocks.
#pragma once

#include "network/relay/isolation.hpp"

namespace shoal::network {

class TaskFirewall {
 public:
  struct Outcome {
    Result<> result;
    std::set<Ipv4> unguarded;  // The tasks that may be running without any rules.
  };

  virtual ~TaskFirewall() = default;
  virtual Outcome enforce(const Isolation& isolation) = 0;
  // For when no task is left.
  [[nodiscard]] virtual Result<> remove() = 0;
};

std::unique_ptr<TaskFirewall> open_task_firewall();

}  // namespace shoal::network

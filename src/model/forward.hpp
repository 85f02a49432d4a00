// The address of a retired task, which for a while leads to a live replica: a proxy that polls for tasks and dials
// them directly has not heard yet.
#pragma once

#include "base/address.hpp"
#include "model/object.hpp"

namespace shoal {

// It does not hold the address. That is given out last, and ends the forward when it is.
struct Forward {
  ForwardId id;
  Ipv4 address;
  NetworkId network;
  ServiceId service;
  TaskId task;
  Timestamp since;

  bool operator==(const Forward&) const = default;
  static Fields<Forward> fields();
};

// An address has one forward at most.
inline ForwardId forward_id(Ipv4 address) { return {to_string(address)}; }

}  // namespace shoal

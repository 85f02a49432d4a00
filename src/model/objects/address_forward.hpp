// Redirects a stopped task's address to a live replica for a while. A proxy that polls for tasks and connects to them
// directly may not know yet that the task is gone.
#pragma once

#include "base/address.hpp"
#include "model/objects/object.hpp"

namespace shoal {

// A forward does not reserve its address. The allocator reuses such addresses last, and doing so ends the forward.
struct AddressForward {
  AddressForwardId id;
  Ipv4 address;
  NetworkId network;
  ServiceId service;
  TaskId task;
  Timestamp since;

  bool operator==(const AddressForward&) const = default;
  static Fields<AddressForward> fields();
};

// An address has one forward at most.
inline AddressForwardId forward_id(Ipv4 address) { return {to_string(address)}; }

}  // namespace shoal

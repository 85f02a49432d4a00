// The address of a retired task, which for a while leads to a live replica: a proxy that polls for tasks and dials
// them directly has not heard yet.
#pragma once

#include "base/address.hpp"
#include "model/objects/object.hpp"

namespace shoal {

// It does not hold the address. That is given out last, and ends the forward when it is.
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

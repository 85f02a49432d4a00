// Replace-by-name: a new service, network, secret or config can take the name of one that still exists.
//
// The objects that share a name are its generations. All keep the name in their specs, but a lookup by that name finds
// only the newest generation. Previous generations are shown with a suffix.
#pragma once

#include "model/objects/object.hpp"

namespace shoal {

struct Replacement {
  Revision ended = 0;       // The revision at which a newer generation took the name. Zero if none has.
  bool is_deleted = false;  // A tombstone: hidden from clients, and kept until nothing needs it.
  // The next generation was created with the same spec while an older generation still existed. That is a retry by a
  // client that never learnt of this object, so the name should not return to this object.
  bool was_repeated = false;

  bool empty() const { return *this == Replacement{}; }
  bool operator==(const Replacement&) const = default;
  static Fields<Replacement> fields();
};

bool is_deleted(const auto& object) { return object.replacement.is_deleted; }
bool is_replaced(const auto& object) { return object.replacement.ended != 0; }
bool holds_name(const auto& object) { return !is_deleted(object) && !is_replaced(object); }

// The name that clients see. A previous generation's has a "~", so it cannot clash with a name that a user chose.
std::string shown_name(const auto& object) {
  if (!is_replaced(object)) return object.spec.name;
  return object.spec.name + "~" + to_string(object.id).substr(0, short_id_length);
}

}  // namespace shoal

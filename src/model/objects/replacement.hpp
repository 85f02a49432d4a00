// Services, networks, secrets and configs can be succeeded: a newer one takes the name while the older still exists.
//
// Those of one name form a line. The newest is its holder, and the others are its predecessors. All keep the name in
// their specs, but clients find only the holder by it.
#pragma once

#include "model/objects/object.hpp"

namespace shoal {

struct Replacement {
  Revision ended = 0;       // When a successor took its name. Zero if none has.
  bool is_deleted = false;  // Clients no longer see it. It is kept until nothing needs it.
  // Its successor came with the same spec while an older one was still in line. So a client that never heard of this
  // one was trying again, and would not want it back.
  bool was_repeated = false;

  bool empty() const { return *this == Replacement{}; }
  bool operator==(const Replacement&) const = default;
  static Fields<Replacement> fields();
};

bool is_deleted(const auto& object) { return object.replacement.is_deleted; }
bool is_replaced(const auto& object) { return object.replacement.ended != 0; }
bool holds_name(const auto& object) { return !is_deleted(object) && !is_replaced(object); }

// What clients see as its name. No user can choose that of a predecessor.
std::string shown_name(const auto& object) {
  if (!is_replaced(object)) return object.spec.name;
  return object.spec.name + "~" + to_string(object.id).substr(0, short_id_length);
}

}  // namespace shoal

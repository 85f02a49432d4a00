// How a name passes from one object to the next, and back. See model/objects/replacement.hpp.
#pragma once

#include "base/text.hpp"
#include "model/validate/labels.hpp"
#include "plan/decision.hpp"
#include "plan/replace/gc.hpp"

namespace shoal::plan {

inline constexpr std::string_view how_to_replace =
    "to replace it without downtime, give the new one the label shoal.replace=true, or connect to replace.sock";

// A secret and a config may have the same name without a conflict.
inline bool are_of_one_kind(const Blob& one, const Blob& other) { return one.kind == other.kind; }
bool are_of_one_kind(const auto& /*one*/, const auto& /*other*/) { return true; }

// The existing object whose name conflicts with that of a new one, if any.
template <class T>
const T* find_name_conflict(const Snapshot& snapshot, const T& fresh) {
  for (const T* other : snapshot.named<T>(fresh.spec.name)) {
    if (are_of_one_kind(*other, fresh) && holds_name(*other)) return other;
  }
  return nullptr;
}

// Whether a new object may replace the holder of its name. A name that differs only in case conflicts, but cannot
// replace.
bool may_replace(bool is_opted_in, const auto& spec, const auto& holder) {
  return (is_opted_in || wants_to_replace(spec.labels)) && spec.name == holder.spec.name;
}

// The other objects that have had this object's name, the latest first.
template <class T>
std::vector<const T*> predecessors_of(const Snapshot& snapshot, const T& object) {
  std::vector<const T*> found;
  for (const T* other : snapshot.named<T>(object.spec.name)) {
    if (other->id != object.id && other->spec.name == object.spec.name && are_of_one_kind(*other, object) &&
        !holds_name(*other))
      found.push_back(other);
  }
  std::ranges::sort(found, std::greater{}, [](const T* other) { return other->replacement.ended; });
  return found;
}

// The predecessor that gets the name back if its holder is deleted.
template <class T>
const T* restorable_predecessor_of(const Snapshot& snapshot, const T& holder) {
  for (const T* predecessor : predecessors_of(snapshot, holder)) {
    if (!is_deleted(*predecessor) && !predecessor->replacement.was_repeated) return predecessor;
  }
  return nullptr;
}

// The functions below keep the object's version, so that a predecessor can be restored exactly as it was.

template <class T>
void mark_replaced(Batch& batch, T holder, bool has_same_spec, const Snapshot& snapshot) {
  holder.replacement = {.ended = next_revision(snapshot),
                        .was_repeated = has_same_spec && restorable_predecessor_of(snapshot, holder)};
  batch.put(std::move(holder));
}

template <class T>
void keep_as_deleted(Batch& batch, T object) {
  object.replacement.is_deleted = true;
  batch.put(std::move(object));
}

// For a network or a blob that is being deleted: restores a predecessor under the name, or else marks all predecessors
// as deleted, for the garbage collector.
template <class T>
void give_name_back(Batch& batch, const T& object, const Snapshot& snapshot) {
  if (!holds_name(object)) return;
  const T* previous = restorable_predecessor_of(snapshot, object);
  const std::vector<const T*> predecessors = predecessors_of(snapshot, object);
  for (const T* repeated : predecessors) {
    if (previous == nullptr && !is_deleted(*repeated) && is_needed(snapshot, *repeated)) previous = repeated;
  }
  if (previous != nullptr) {
    T restored = *previous;
    restored.replacement = {};
    return batch.put(std::move(restored));
  }
  for (const T* predecessor : predecessors) {
    if (!is_deleted(*predecessor)) keep_as_deleted(batch, *predecessor);
  }
}

}  // namespace shoal::plan

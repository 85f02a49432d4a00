// The difference between two tables.
#pragma once

#include "model/objects/object.hpp"

namespace shoal {

// The changes that `apply_changes` needs to turn `before` into `after`.
template <class Key, class T>
std::map<Key, Ptr<T>> changes_between(const std::map<Key, Ptr<T>>& before, const std::map<Key, Ptr<T>>& after) {
  std::map<Key, Ptr<T>> changes;
  auto old = before.begin();
  for (const auto& [id, entry] : after) {
    for (; old != before.end() && old->first < id; ++old) changes.emplace(old->first, nullptr);
    const bool is_known = old != before.end() && old->first == id;
    if (!is_known || (old->second != entry && *old->second != *entry)) changes.emplace(id, entry);
    if (is_known) ++old;
  }
  for (; old != before.end(); ++old) changes.emplace(old->first, nullptr);
  return changes;
}

}  // namespace shoal

// A secondary index: the IDs of the objects that have each key.
#pragma once

#include <map>
#include <set>

namespace shoal {

template <class Key, class Value>
class MultiIndex {
 public:
  const std::set<Value>& at(const Key& key) const {
    static const std::set<Value> none;
    const auto found = groups_.find(key);
    return found != groups_.end() ? found->second : none;
  }

  // Adds the pair or removes it. Both may be repeated.
  void set(const Key& key, const Value& value, bool is_present) {
    const auto group = groups_.try_emplace(key).first;
    if (is_present) {
      group->second.insert(value);
    } else {
      group->second.erase(value);
    }
    if (group->second.empty()) groups_.erase(group);
  }

  // No group is empty.
  const std::map<Key, std::set<Value>>& groups() const { return groups_; }

 private:
  std::map<Key, std::set<Value>> groups_;
};

}  // namespace shoal

// A first-in, first-out queue that holds each key once.
#pragma once

#include <deque>
#include <set>

namespace shoal::plan {

template <class Key>
class UniqueQueue {
 public:
  bool empty() const { return order_.empty(); }
  bool contains(const Key& key) const { return members_.contains(key); }
  const Key& front() const { return order_.front(); }

  // A key that is in the queue keeps its place.
  void push(const Key& key) {
    if (members_.insert(key).second) order_.push_back(key);
  }

  Key pop() {
    Key key = order_.front();
    order_.pop_front();
    members_.erase(key);
    return key;
  }

 private:
  std::deque<Key> order_;
  std::set<Key> members_;
};

}  // namespace shoal::plan

// The cluster's events, derived from its changes, and the recent ones kept for readers.
#pragma once

#include <deque>

#include "api/filters/filters.hpp"
#include "base/json.hpp"
#include "model/state/batch.hpp"

namespace shoal::api {

struct Event {
  std::string_view type;    // "service", "node", "network", "secret" or "config".
  std::string_view action;  // "create", "update" or "remove".
  std::string id;
  Labels attributes;  // Always with "name".
  Timestamp time;
  std::optional<std::string> stack;  // Absent for a node, which every client may see.
};

Json describe_event(const Event& event);
bool passes(const Filters& filters, const Event& event);

// Events are numbered from 0. Each reader keeps the number of its next one, so a slow reader costs nothing.
class EventLog {
 public:
  static constexpr std::size_t max_replayed = 256;
  // More events are kept than are replayed, for clients that are already reading: one commit can produce hundreds.
  static constexpr std::size_t max_events = 4096;

  void record(const Diff& diff, Timestamp now);

  std::uint64_t replay_start() const { return end() - std::min(events_.size(), max_replayed); }
  std::uint64_t end() const { return dropped_ + events_.size(); }
  // Null if the event has been dropped, or has not happened yet.
  const Event* find(std::uint64_t number) const;

 private:
  std::deque<Event> events_;
  std::uint64_t dropped_ = 0;
};

}  // namespace shoal::api

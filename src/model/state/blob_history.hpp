// The earlier contents of a secret or config.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal {

// How many editions, including the current one, are kept even if no service uses them.
inline constexpr std::size_t kept_editions = 5;

// The stored earlier editions, the most recently current first.
std::vector<const Blob*> earlier_editions(const Snapshot& snapshot, const BlobId& blob);

// One line of a history, as clients see it. It tells nothing of the content, not even its size.
struct HistoryEntry {
  Revision edition = 0;
  Timestamp written_at;  // The last time that a client wrote the object while it had this content.
  bool is_current = false;
  std::vector<std::string> services;  // The names of the services that use this edition.

  static Fields<HistoryEntry> fields();
};

// The blob's history, the current edition first.
std::vector<HistoryEntry> history_of(const Snapshot& snapshot, const Blob& blob);

// The services, other than deleted ones, whose new tasks get that edition. In the order of their names.
std::vector<const Service*> services_pinning(const Snapshot& snapshot, const BlobId& blob, Revision edition);

}  // namespace shoal

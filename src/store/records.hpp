// The stored form of the cluster's state.
//
// "header" holds the format version, the revision and the cluster time, in the clear. Every object is one record,
// "<kind>/<ID>", whose value is its JSON, sealed.
#pragma once

#include <functional>

#include "model/state/snapshot.hpp"
#include "store/backend.hpp"

namespace shoal::store {

inline constexpr std::string_view header_key = "header";  // Every commit writes it.

// Both functions take the record's key, and then its value.
struct Cipher {
  std::function<std::string(std::string_view, std::string_view)> seal;
  std::function<Result<std::string>(std::string_view, std::string_view)> unseal;
};

// `after` is the state that the batch leads to.
std::vector<Entry> to_entries(const Batch& batch, const Snapshot& after, const Cipher& cipher);
std::vector<Entry> to_entries(const Snapshot& snapshot, const Cipher& cipher);

// Refuses a batch that would grow an object beyond what one transaction holds.
[[nodiscard]] Result<> check_record_sizes(const Batch& batch, const Snapshot& before);

// The writes of one commit.
struct Commit {
  Batch batch;
  Revision revision = 0;
  std::optional<ClusterClock> clock;  // For this machine. It may be slow, but is never ahead of the writer's.
};
[[nodiscard]] Result<Commit> read_commit(const std::vector<Entry>& entries, const Cipher& cipher);

// Fails rather than return a part. No entries at all give an empty snapshot.
[[nodiscard]] Result<Snapshot> from_entries(const std::vector<Entry>& entries, const Cipher& cipher);

}  // namespace shoal::store

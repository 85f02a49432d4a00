// What all of the cluster's objects have in common.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "base/fields.hpp"
#include "base/id.hpp"
#include "base/time.hpp"

namespace shoal {

using BlobId = Id<struct Blob>;
using TaskTemplateId = Id<struct TaskTemplate>;
using ClusterId = Id<struct Cluster>;
using AddressForwardId = Id<struct AddressForward>;
using VolumeAffinityId = Id<struct VolumeAffinity>;
using AuditEntryId = Id<struct AuditEntry>;
using GrantId = Id<struct Grant>;
using VolumeMoveId = Id<struct VolumeMove>;
using LeaseId = Id<struct Lease>;
using NetworkId = Id<struct Network>;
using NodeId = Id<struct Node>;
using ServiceId = Id<struct Service>;
using StackRevisionId = Id<struct StackRevision>;
using TaskId = Id<struct Task>;

using Labels = std::map<std::string, std::string>;

// Objects are immutable and shared between snapshots. To change one, copy it and put the copy in a batch.
template <class T>
using Ptr = std::shared_ptr<const T>;

template <class T>
Ptr<T> share(T object) {
  return std::make_shared<const T>(std::move(object));
}

// Objects of one kind, by ID.
template <class T>
using Table = std::map<decltype(T::id), Ptr<T>>;

template <class Key, class T>
const T* find_in(const std::map<Key, Ptr<T>>& table, const Key& id) {
  const auto found = table.find(id);
  return found != table.end() ? found->second.get() : nullptr;
}

// In a table of changes, a null entry stands for a removal.
template <class Key, class T>
void apply_changes(std::map<Key, Ptr<T>>& table, const std::map<Key, Ptr<T>>& changes) {
  for (const auto& [id, entry] : changes) {
    if (entry) {
      table.insert_or_assign(id, entry);
    } else {
      table.erase(id);
    }
  }
}

// Counts the batches applied to the cluster's state.
using Revision = std::uint64_t;

struct Meta {
  // The revision of the last edit. Shoal's own status writes leave it alone, except on tasks, which nobody edits.
  Revision version = 0;
  Timestamp created_at;
  Timestamp updated_at;

  bool operator==(const Meta&) const = default;
  static Fields<Meta> fields();
};

// A plugin or built-in driver, and its options.
struct Driver {
  std::string name;
  Labels options;

  bool operator==(const Driver&) const = default;
  static Fields<Driver> fields();
};

// An empty JSON object that acts as a boolean by being present, such as `"Global": {}`.
struct Flag {
  bool operator==(const Flag&) const = default;
  static Fields<Flag> fields();
};

}  // namespace shoal

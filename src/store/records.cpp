#include "store/records.hpp"

#include <algorithm>

#include "base/versioned.hpp"
#include "io/async/loop.hpp"
#include "io/os/boot_id.hpp"
#include "model/state/store_format.hpp"
#include "store/transactions.hpp"

namespace shoal::store {
namespace {

// Raise the format only for a change that an older release cannot skip. Format 5 adds kinds of records to format 4,
// which a store keeps until it has one of those.
constexpr int oldest_store_format = 4;
constexpr int newest_store_format = 5;

// The writer's clocks at the time of a commit.
struct ClockReading {
  Timestamp cluster_time;
  std::string boot_id;
  Duration monotonic_time{};

  static Fields<ClockReading> fields() {
    return {field<&ClockReading::cluster_time>("Time"), field<&ClockReading::boot_id>("Boot"),
            field<&ClockReading::monotonic_time>("Monotonic")};
  }
};

struct Header {
  Revision revision = 0;
  std::optional<ClockReading> clock;

  static Fields<Header> fields() {
    return {field<&Header::revision>("Revision", always), field<&Header::clock>("Clock")};
  }
};

ClockReading take_reading(const ClusterClock& clock) {
  const Instant now = io::now();
  return {clock.time_at(now), io::boot_id(), now.time_since_epoch()};
}

// The time since a reading is known only within the boot that took it. On any other, the wall clock cannot tell an
// absence from a step, so the cluster time goes on from the reading itself. A follower loses only the moment that a
// commit takes to reach it.
ClusterClock resume_clock(const ClockReading& reading) {
  const Instant now = io::now();
  const bool is_same_boot = !reading.boot_id.empty() && reading.boot_id == io::boot_id();
  return ClusterClock::reading(reading.cluster_time,
                               is_same_boot ? std::min(Instant{reading.monotonic_time}, now) : now);
}

constexpr std::string_view kind_of(std::type_identity<Cluster> /*kind*/) { return "cluster"; }
constexpr std::string_view kind_of(std::type_identity<Node> /*kind*/) { return "node"; }
constexpr std::string_view kind_of(std::type_identity<Network> /*kind*/) { return "network"; }
constexpr std::string_view kind_of(std::type_identity<Blob> /*kind*/) { return "blob"; }
constexpr std::string_view kind_of(std::type_identity<Service> /*kind*/) { return "service"; }
constexpr std::string_view kind_of(std::type_identity<TaskTemplate> /*kind*/) { return "blueprint"; }
constexpr std::string_view kind_of(std::type_identity<Task> /*kind*/) { return "task"; }
constexpr std::string_view kind_of(std::type_identity<Lease> /*kind*/) { return "lease"; }
constexpr std::string_view kind_of(std::type_identity<AddressForward> /*kind*/) { return "forward"; }
constexpr std::string_view kind_of(std::type_identity<VolumeAffinity> /*kind*/) { return "home"; }
constexpr std::string_view kind_of(std::type_identity<VolumeMove> /*kind*/) { return "move"; }
constexpr std::string_view kind_of(std::type_identity<Grant> /*kind*/) { return "grant"; }
constexpr std::string_view kind_of(std::type_identity<AuditEntry> /*kind*/) { return "audit"; }
constexpr std::string_view kind_of(std::type_identity<StackRevision> /*kind*/) { return "stack"; }

template <class T>
Result<> put_decoded(std::string_view json, Batch& batch) {
  auto object = decode<T>(json);
  if (!object) return propagate(object);
  batch.put(std::move(*object));
  return {};
}

Result<> read_object(const Entry& entry, const Cipher& cipher, Batch& batch) {
  const auto [kind, id] = cut(entry.key, '/');
  const auto json = entry.value ? cipher.unseal(entry.key, *entry.value) : "";
  if (!json) return propagate(json);
  Result<> outcome = fail(ErrorKind::invalid, "it is of no known kind");
  for_each_kind([&]<class T>() {
    if (!id || kind != kind_of(std::type_identity<T>{})) return;
    outcome = entry.value ? put_decoded<T>(*json, batch) : Result<>{};
    if (!entry.value) batch.erase(Id<T>{std::string{*id}});
  });
  return outcome;
}

}  // namespace

std::vector<Entry> to_entries(const Batch& batch, const Snapshot& after, const Cipher& cipher) {
  Header header{after.revision()};
  if (after.clock()) header.clock = take_reading(*after.clock());
  const int format = needs_store_format_5(after) ? newest_store_format : oldest_store_format;
  std::vector<Entry> entries{{std::string{header_key}, encode_versioned(header, format)}};
  for_each_kind([&]<class T>() {
    for (const auto& [id, object] : batch.writes<T>()) {
      Entry& entry = entries.emplace_back();
      entry.key = fmt::format("{}/{}", kind_of(std::type_identity<T>{}), id);
      if (object) entry.value = cipher.seal(entry.key, encode(*object));
    }
  });
  return entries;
}

std::vector<Entry> to_entries(const Snapshot& snapshot, const Cipher& cipher) {
  return to_entries(difference({}, snapshot), snapshot, cipher);
}

Result<> check_record_sizes(const Batch& batch, const Snapshot& before) {
  // An object that is already too large can still be marked as deleted, which adds a few fields.
  constexpr std::size_t slack = 1024;
  Result<> outcome;
  for_each_kind([&]<class T>() {
    for (const auto& [id, object] : batch.writes<T>()) {
      const std::size_t size = object ? encode(*object).size() : 0;
      const T* known = size > max_transaction_size ? before.find(id) : nullptr;
      if (size <= max_transaction_size || (known != nullptr && size <= encode(*known).size() + slack)) continue;
      outcome = fail(ErrorKind::too_large,
                     "the {} would take {} KiB in the store, with any previous spec, and the limit is {} KiB; move "
                     "large values into configs or a volume",
                     kind_of(std::type_identity<T>{}), size >> 10, max_transaction_size >> 10);
    }
  });
  return outcome;
}

Result<Commit> read_commit(const std::vector<Entry>& entries, const Cipher& cipher) {
  const auto found = std::ranges::find(entries, header_key, &Entry::key);
  const auto header =
      decode_versioned<Header>(found != entries.end() ? found->value.value_or("{}") : "{}", newest_store_format);
  if (!header) return propagate(header);
  Commit commit{.revision = header->revision};
  if (header->clock) commit.clock = resume_clock(*header->clock);
  for (const Entry& entry : entries) {
    if (entry.key == header_key) continue;
    if (const auto read = read_object(entry, cipher, commit.batch); !read)
      return propagate(read, "record " + entry.key);
  }
  return commit;
}

Result<Snapshot> from_entries(const std::vector<Entry>& entries, const Cipher& cipher) {
  Snapshot snapshot;
  if (entries.empty()) return snapshot;
  const auto everything = read_commit(entries, cipher);
  if (!everything) return propagate(everything);
  snapshot.apply(everything->batch, everything->revision);
  snapshot.set_clock(everything->clock);
  return snapshot;
}

}  // namespace shoal::store

#include "model/state/blob_history.hpp"

#include <algorithm>

#include "base/codec.hpp"

namespace shoal {

std::vector<const Blob*> earlier_editions(const Snapshot& snapshot, const BlobId& blob) {
  std::vector<const Blob*> editions;
  // Each `archive_id` starts with the blob's own ID, so they follow it in the table.
  const Table<Blob>& blobs = snapshot.all<Blob>();
  for (auto at = blobs.upper_bound(blob); at != blobs.end() && at->second->edition_of == blob; ++at)
    editions.push_back(at->second.get());
  // A rollback reuses an edition's number, so only `meta.version` gives the order.
  std::ranges::sort(editions, std::greater{}, [](const Blob* edition) { return edition->meta.version; });
  return editions;
}

Fields<HistoryEntry> HistoryEntry::fields() {
  return {
      field<&HistoryEntry::edition>("Edition", always),
      field<&HistoryEntry::written_at>("WrittenAt", always),
      field<&HistoryEntry::is_current>("Current", always),
      field<&HistoryEntry::services>("Services", always),
  };
}

std::vector<HistoryEntry> history_of(const Snapshot& snapshot, const Blob& blob) {
  std::vector<const Blob*> editions = earlier_editions(snapshot, blob.id);
  editions.insert(editions.begin(), &blob);
  std::vector<HistoryEntry> history;
  for (const Blob* edition : editions) {
    const Timestamp written_at = to_wall_time(clock_offsets_of(snapshot), edition->meta.updated_at);
    HistoryEntry entry{edition->edition, written_at, edition == &blob};
    for (const Service* service : services_pinning(snapshot, blob.id, edition->edition))
      entry.services.push_back(shown_name(*service));
    history.push_back(std::move(entry));
  }
  return history;
}

std::vector<const Service*> services_pinning(const Snapshot& snapshot, const BlobId& blob, Revision edition) {
  std::vector<const Service*> services;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (is_deleted(*service) || pinned_edition(service->pins, blob) != edition) continue;
    if (std::ranges::count(blob_references(service->spec.task.container), blob, &BlobReference::id) > 0)
      services.push_back(service.get());
  }
  std::ranges::sort(services, {}, [](const Service* service) { return shown_name(*service); });
  return services;
}

}  // namespace shoal

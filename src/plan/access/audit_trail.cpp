#include "plan/access/audit_trail.hpp"

#include "base/excerpt.hpp"
#include "base/text.hpp"
#include "model/state/store_format.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t max_audit_text_size = 250;

// The numbers are padded, so that the table holds each kind in order.
AuditEntryId audit_entry_id(AuditKind kind, std::uint64_t number) { return {fmt::format("{}-{:020}", kind, number)}; }

std::uint64_t last_audit_number(const Snapshot& snapshot, AuditKind kind) {
  const Table<AuditEntry>& trail = snapshot.all<AuditEntry>();
  const auto end = trail.upper_bound(audit_entry_id(kind, UINT64_MAX));
  if (end == trail.begin() || std::prev(end)->second->kind != kind) return 0;
  return parse_integer<std::uint64_t>(cut(std::prev(end)->first.text.view(), '-').after.value_or("")).value_or(0);
}

void bound_audit_texts(AuditEntry& entry) {
  for (std::string* text :
       {&entry.actor.name, &entry.actor.address, &entry.hostname, &entry.action, &entry.target, &entry.detail})
    *text = one_line_tail(without_middle(*text, max_audit_text_size), 2 * max_audit_text_size);
}

}  // namespace

Batch append_to_audit_trail(const Snapshot& snapshot, std::span<const AuditEntry> entries) {
  Batch batch;
  if (!check_store_format_5_is_allowed(snapshot)) return batch;
  std::map<AuditKind, std::uint64_t> last;
  for (AuditEntry entry : entries) {
    const std::uint64_t number = ++last.try_emplace(entry.kind, last_audit_number(snapshot, entry.kind)).first->second;
    if (number > max_audit_entries_per_kind)
      batch.erase(audit_entry_id(entry.kind, number - max_audit_entries_per_kind));
    entry.id = audit_entry_id(entry.kind, number);
    entry.actor.key_digest.clear();
    const Node* node = snapshot.find(entry.actor.node);
    entry.hostname = node != nullptr ? node->description.hostname : "";
    bound_audit_texts(entry);
    batch.put(std::move(entry));
  }
  return batch;
}

}  // namespace shoal::plan

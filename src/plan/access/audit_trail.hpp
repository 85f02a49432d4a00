// Appends to the audit trail. Each kind of entry has a limit of its own, so that a flood of refusals or of engine calls
// cannot push the changes out.
#pragma once

#include <span>

#include "model/state/snapshot.hpp"

namespace shoal::plan {

inline constexpr std::uint64_t max_audit_entries_per_kind = 10'000;

// Numbers the entries, bounds their texts, and erases the oldest. It writes nothing while a manager could not read it.
Batch append_to_audit_trail(const Snapshot& snapshot, std::span<const AuditEntry> entries);

}  // namespace shoal::plan

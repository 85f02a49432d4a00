// The backup file: the cluster's whole state. Pure, except that it makes random keys.
//
//   shoal-backup
//   {"Format": 1, "Size": ..., "SHA256": ..., "Key": ...}
//   the store's records as one JSON object, sealed
//
// Under autolock there is no "Key", and the records are sealed with the unlock key.
#pragma once

#include "model/state/snapshot.hpp"

namespace shoal::ha {

std::string write_backup(const Snapshot& state);

// `check_backup` refuses a file that is not a backup, or is truncated, damaged or too new. It needs no key, and tells
// whether `read_backup` does.
enum class Protection { none, autolock };
[[nodiscard]] Result<Protection> check_backup(std::string_view file);

[[nodiscard]] Result<Snapshot> read_backup(std::string_view file, std::string_view unlock_key);

}  // namespace shoal::ha

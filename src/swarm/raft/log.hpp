// The framing of a Swarm manager's Raft files, which is etcd's: a snapshot, and the write-ahead log (WAL) after it.
//
// A WAL file is a series of frames, followed by zeros. A frame is an 8-byte length, a record, and padding. Each record
// has the CRC-32C of the data of all records so far, and a file opens with the value that the one before it reached.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace shoal::swarm {

struct RaftFiles {
  std::string snapshot;          // The newest one. Empty if there is none yet.
  std::vector<std::string> wal;  // In order.
};

// It points into the files, and its data is still sealed.
struct RaftLog {
  struct Entry {
    std::uint64_t index = 0;
    std::string_view data;  // Empty for a change of membership.
  };

  std::string_view snapshot;
  std::vector<Entry> entries;  // All that follow the snapshot, without a gap.
  std::uint64_t commit_index = 0;
};

// Fails on any damage. A file that is being appended to can look damaged for a moment.
[[nodiscard]] Result<RaftLog> read_raft_log(const RaftFiles& files);

}  // namespace shoal::swarm

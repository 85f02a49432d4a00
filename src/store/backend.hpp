// Where records are kept. A backend knows nothing of what they mean.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/async/async.hpp"

namespace shoal::store {

struct Entry {
  std::string key;
  std::optional<std::string> value;  // In a commit, none removes the key.

  bool operator==(const Entry&) const = default;
};

class Backend {
 public:
  virtual ~Backend() = default;

  // All records, in the order of their keys.
  virtual Async<Result<std::vector<Entry>>> load() = 0;
  // Atomic, and durable on success. If it fails as `timed_out`, the commit may or may not have been stored.
  virtual Async<Result<>> commit(std::vector<Entry> entries) = 0;
  // Wipes the values that commits have replaced from the disk, if the backend can be asked to.
  virtual Async<Result<>> erase_history() { co_return {}; }
};

// Says what is wrong with a file that should hold a SQLite database already. It changes nothing, and blocks. The file
// must not be open, because closing it here would release that connection's lock.
[[nodiscard]] Result<> check_sqlite_file(const std::string& path);

// Opens a SQLite file, which is created if it is missing. The backend's calls run on a thread of their own.
[[nodiscard]] Result<std::unique_ptr<Backend>> open_sqlite(const std::string& path);

}  // namespace shoal::store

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

  // Everything, in the order of the keys.
  virtual Async<Result<std::vector<Entry>>> load() = 0;
  // All or nothing, and durable on success. After a failure as `timed_out`, either may be the case.
  virtual Async<Result<>> commit(std::vector<Entry> entries) = 0;
  // Wipes the values that commits have replaced from the disk, if the backend can be asked to.
  virtual Async<Result<>> erase_history() { co_return {}; }
};

// One file, made if it is missing. Its calls run on a thread of their own.
[[nodiscard]] Result<std::unique_ptr<Backend>> open_sqlite(const std::string& path);

}  // namespace shoal::store

// Bounds the data that clients can put in the store, so that a manager can always load it again.
#pragma once

#include "base/error.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::plan {

// Measuring the store means encoding every object. So this keeps an estimate that errs on the high side, and measures
// only when the estimate passes the limit.
class StorageQuota {
 public:
  // A manager holds several times as much while it loads the store or writes a backup.
  static constexpr std::size_t default_limit = std::size_t{128} << 20;

  explicit StorageQuota(std::size_t limit = default_limit) : limit_(limit) {}

  // Refuses a command's batch that adds data past the limit. Removing, scaling down and everyday edits of small objects
  // always pass.
  [[nodiscard]] Result<> admit(const Batch& batch, const Snapshot& before);

 private:
  struct Measured {
    std::weak_ptr<const void> object;  // Keeps its address from being reused.
    std::size_t size = 0;
  };

  std::size_t measure(const Snapshot& snapshot);

  std::size_t limit_;
  std::optional<std::size_t> estimate_;
  std::map<const void*, Measured> measured_;
};

}  // namespace shoal::plan

#include "plan/commands/storage_quota.hpp"

#include "base/codec.hpp"

namespace shoal::plan {
namespace {

// Scaling or draining lengthens a spec by a few characters, and must work in a store that is full.
constexpr std::size_t unmetered_growth = 256;

// The kinds whose size a client chooses.
template <class T>
concept Metered = requires(const T& object) { object.spec; };

}  // namespace

Result<> StorageQuota::admit(const Batch& batch, const Snapshot& before) {
  std::size_t old_specs = 0;
  std::size_t new_specs = 0;
  std::size_t added = 0;
  for_each_kind([&]<class T>() {
    if constexpr (Metered<T>) {
      // A service's spec is stored a second time, in the template of its tasks.
      constexpr std::size_t copies = std::same_as<T, Service> ? 2 : 1;
      for (const auto& [id, object] : batch.writes<T>()) {
        if (const T* old = before.find(id)) old_specs += encode(old->spec).size();
        if (!object) continue;
        new_specs += encode(object->spec).size();
        added += copies * encode(*object).size();
      }
    }
  });
  const bool grows = new_specs > old_specs + unmetered_growth;
  if (grows && (!estimate_ || *estimate_ + added > limit_)) estimate_ = measure(before);
  if (grows && *estimate_ + added > limit_) {
    return fail(ErrorKind::too_large,
                "the cluster's services, secrets, configs and networks would take more than {} MiB in the store; "
                "remove some, or move large values into a volume",
                limit_ >> 20);
  }
  if (estimate_) *estimate_ += added;
  return {};
}

std::size_t StorageQuota::measure(const Snapshot& snapshot) {
  const auto earlier = std::exchange(measured_, {});
  std::size_t total = 0;
  for_each_kind([&]<class T>() {
    if constexpr (Metered<T>) {
      for (const auto& [id, object] : snapshot.all<T>()) {
        const auto known = earlier.find(object.get());
        const std::size_t size = known != earlier.end() ? known->second.size : encode(*object).size();
        measured_[object.get()] = {object, size};
        total += size;
      }
    }
  });
  return total;
}

}  // namespace shoal::plan

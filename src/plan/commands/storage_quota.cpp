#include "plan/commands/storage_quota.hpp"

#include "base/codec.hpp"

namespace shoal::plan {
namespace {

// A short value takes far more in memory than as text.
constexpr std::size_t size_per_json_value = 32;
// Draining a node or changing an image lengthens a spec a little, and must work in a store that is full.
constexpr std::size_t unmetered_growth = 512;
constexpr std::size_t max_small_spec_size = std::size_t{64} << 10;

// The kinds of which clients choose both the number and the size.
template <class T>
concept Metered = requires(const T& object) { object.spec; } && !std::same_as<T, Cluster>;

std::size_t metered_size_of(const auto& value) {
  const std::string text = encode(value);
  return text.size() + size_per_json_value * count_json_values(text);
}

// What a node reports about itself is no client's doing.
std::size_t metered_size_of(const Node& node) { return metered_size_of(node.spec); }

std::size_t size_given_by_client(const auto& object) { return metered_size_of(object.spec); }
std::size_t size_given_by_client(const Service& service) {
  return metered_size_of(service.spec) + service.registry_auth.size();
}

// An edit that leaves a large spec as it is may still have it stored again, in a template for new tasks.
bool stores_large_spec_again(const Service& before, const Service& after) {
  const std::size_t size = size_given_by_client(after);
  if (size <= max_small_spec_size || size <= size_given_by_client(before) / 2) return false;
  const auto replicas = [](const Service& service) {
    return service.spec.mode.replicated.value_or(Replicated{}).replicas;
  };
  return before.spec.task != after.spec.task || before.spec.endpoint != after.spec.endpoint ||
         before.pins != after.pins || replicas(after) > replicas(before);
}

struct StoreGrowth {
  std::size_t old_specs = 0;
  std::size_t new_specs = 0;
  std::ptrdiff_t objects = 0;
  bool copies_large_spec = false;
  std::size_t written = 0;

  template <class T>
  void add(const T* before, const T* after) {
    objects += int{after != nullptr} - int{before != nullptr};
    if (before != nullptr) old_specs += size_given_by_client(*before);
    if (after == nullptr) return;
    const std::size_t spec = size_given_by_client(*after);
    new_specs += spec;
    written += metered_size_of(*after);
    if constexpr (std::same_as<T, Service>) {
      written += spec;  // The planner copies it into a task template.
      copies_large_spec = copies_large_spec || (before != nullptr && stores_large_spec_again(*before, *after));
    }
  }

  bool adds_data() const { return objects > 0 || copies_large_spec || new_specs > old_specs + unmetered_growth; }
};

}  // namespace

Result<> StorageQuota::admit(const Batch& batch, const Snapshot& before) {
  StoreGrowth growth;
  for_each_kind([&]<class T>() {
    if constexpr (Metered<T>) {
      for (const auto& [id, object] : batch.writes<T>()) growth.add(before.find(id), object.get());
    }
  });
  if (growth.adds_data()) {
    if (!estimate_ || *estimate_ + growth.written > limit_) estimate_ = measure(before);
    if (*estimate_ + growth.written > limit_) {
      return fail(ErrorKind::too_large,
                  "the cluster's services, secrets, configs and networks would take more than {} MiB in the store; "
                  "remove some, or move large values into a volume",
                  limit_ >> 20);
    }
  }
  if (estimate_) *estimate_ += growth.written;
  return {};
}

std::size_t StorageQuota::measure(const Snapshot& snapshot) {
  const auto earlier = std::exchange(measured_, {});
  std::size_t total = 0;
  for_each_kind([&]<class T>() {
    if constexpr (Metered<T>) {
      for (const auto& [id, object] : snapshot.all<T>()) {
        const auto known = earlier.find(object.get());
        const std::size_t size = known != earlier.end() ? known->second.size : metered_size_of(*object);
        measured_[object.get()] = {object, size};
        total += size;
      }
    }
  });
  return total;
}

}  // namespace shoal::plan

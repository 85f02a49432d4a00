#include "plan/nodes/clock_offset.hpp"

namespace shoal::plan {
namespace {

constexpr Duration clock_offset_tolerance = 1s;

}  // namespace

Batch record_clock_offset(const Snapshot& snapshot, Timestamp since, const Context& context) {
  Batch batch;
  const Timestamp shown = to_wall_time(snapshot.cluster().clock_offsets, context.now);
  if (std::chrono::abs(context.wall_time() - shown) <= clock_offset_tolerance) return batch;
  Cluster cluster = snapshot.cluster();
  add_clock_offset(cluster.clock_offsets, {since, context.clock_offset});
  batch.put(std::move(cluster));
  return batch;
}

}  // namespace shoal::plan

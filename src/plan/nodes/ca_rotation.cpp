#include "plan/nodes/ca_rotation.hpp"

namespace shoal::plan {

Batch finish_rotation(const Snapshot& snapshot, const Context& context) {
  Batch batch;
  const auto& next = snapshot.cluster().next_authority;
  if (!next) return batch;
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (node->description.tls != next->tls) return batch;
  }
  Cluster cluster = snapshot.cluster();
  cluster.authority = *next;
  cluster.next_authority.reset();
  cluster.tokens = {context.generate_join_token(*next), context.generate_join_token(*next)};
  cluster.meta.updated_at = context.now;
  batch.put(std::move(cluster));
  return batch;
}

}  // namespace shoal::plan

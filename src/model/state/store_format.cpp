#include "model/state/store_format.hpp"

namespace shoal {

bool needs_store_format_5(const Snapshot& snapshot) {
  return !snapshot.all<AuditEntry>().empty() || !snapshot.all<Grant>().empty() || !snapshot.all<VolumeMove>().empty() ||
         !snapshot.all<StackRevision>().empty();
}

Result<> check_store_format_5_is_allowed(const Snapshot& snapshot) {
  if (needs_store_format_5(snapshot)) return {};
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (!node->manager_address || has_feature(node->release, Feature::store_format_5)) continue;
    return fail(ErrorKind::unsupported,
                "the manager {} runs an earlier release, which could not read what that stores; upgrade every manager "
                "first",
                node->description.hostname);
  }
  return {};
}

Result<> check_can_read_store(const Snapshot& snapshot, const Node& node) {
  if (!needs_store_format_5(snapshot) || has_feature(node.release, Feature::store_format_5)) return {};
  return fail(ErrorKind::invalid,
              "node {} runs an earlier release, which cannot read this cluster's store; upgrade it first",
              node.description.hostname);
}

}  // namespace shoal

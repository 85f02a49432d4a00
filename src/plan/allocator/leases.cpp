#include "plan/allocator/leases.hpp"

#include "model/state/lookup.hpp"
#include "model/validate/name.hpp"
#include "plan/allocator/ipam.hpp"
#include "plan/decision.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t max_names = 256;
constexpr std::size_t max_name_bytes = 253;

// Truncates what a node reports, because it is passed on to every node of the network.
AttachedContainer truncate_names(AttachedContainer guest) {
  std::erase_if(guest.names, [](const std::string& name) { return name.size() > max_name_bytes; });
  guest.names.resize(std::min(guest.names.size(), max_names));
  guest.container.resize(std::min(guest.container.size(), max_name_bytes));
  return guest;
}

}  // namespace

Result<Batch> grant_lease(const Snapshot& snapshot, const NodeId& node, const LeaseId& id, std::string_view network,
                          std::optional<Ipv4> address) {
  Batch batch;
  const Lease* known = snapshot.find(id);
  if (known != nullptr && known->node == node) return batch;
  // Leases and tasks share the table of endpoints.
  const bool is_taken = known != nullptr || snapshot.find(TaskId{id.text}) != nullptr;
  if (is_taken || to_string(id).size() != id_length || !consists_of(to_string(id), "") ||
      snapshot.find(node) == nullptr) {
    return fail(ErrorKind::invalid, "node {} cannot have that lease", node);
  }
  const auto found = look_up_network(snapshot, network);
  if (!found) return propagate(found);
  const Network& wanted = **found;
  if (!wanted.spec.attachable) {
    return fail(ErrorKind::forbidden,
                "Could not attach to network {0}: rpc error: code = PermissionDenied desc = network {0} not manually "
                "attachable; create it with --attachable, or run the container as a service",
                wanted.spec.name);
  }
  if (is_overlay(wanted) && snapshot.find(node)->network_info.is_relay_node) {
    return fail(ErrorKind::unsupported,
                "a plain container on a relay node cannot join network {}; run it as a service, or on another node",
                wanted.spec.name);
  }
  Lease lease{.id = id, .node = node, .network = wanted.id, .barrier_revision = next_revision(snapshot)};
  if (is_overlay(wanted)) {
    const auto chosen = choose_address(snapshot, wanted, address);
    if (!chosen) return propagate(chosen);
    lease.address = *chosen;
  }
  batch.put(std::move(lease));
  return batch;
}

Batch record_guests(const Snapshot& snapshot, const NodeId& node,
                    const std::map<LeaseId, std::optional<AttachedContainer>>& guests) {
  Batch batch;
  for (const auto& [id, guest] : guests) {
    const Lease* known = snapshot.find(id);
    if (known == nullptr || known->node != node) continue;
    if (!guest) {
      batch.erase(id);
      continue;
    }
    Lease lease = *known;
    lease.guest = truncate_names(*guest);
    if (lease != *known) batch.put(std::move(lease));
  }
  return batch;
}

}  // namespace shoal::plan

#include "model/access/authentication.hpp"

#include <algorithm>

#include "model/validate/labels.hpp"

namespace shoal {
namespace {

// A worker is not trusted, so it gets the view only while it has been given a task that is meant to have it.
Result<Rights> rights_of_reader(const NodeId& node, const Snapshot& snapshot) {
  const auto has_label = [&snapshot](const auto& entry) {
    return occupies_node(*entry.second) && wants_read_only_api(snapshot.task_template_of(*entry.second).service_labels);
  };
  if (std::ranges::any_of(snapshot.tasks_on(node), has_label)) return Rights{.role = Role::read};
  return fail(ErrorKind::unauthorized, "this node has no task with the label {}=read; give the service that label",
              api_label);
}

}  // namespace

GrantState state_of(const Grant& grant, const Cluster& cluster, Timestamp wall_time) {
  if (grant.expires_at && wall_time >= *grant.expires_at) return GrantState::expired;
  const bool is_trusted = grant.issuer == cluster.authority.tls.issuer_public_key ||
                          grant.issuer == signer_of(cluster).tls.issuer_public_key;
  return is_trusted ? GrantState::valid : GrantState::ca_rotated;
}

Result<Rights> rights_of(const Actor& actor, const Snapshot& snapshot, Timestamp wall_time) {
  if (!is_revocable(actor)) return Rights{.role = Role::admin};
  if (actor.via == Via::read_socket) return rights_of_reader(actor.node, snapshot);
  const auto ended = [&actor](std::string_view how) {
    return fail(ErrorKind::unauthorized, "the grant {} {}; ask an admin for a new one", actor.name, how);
  };
  const Grant* grant = snapshot.find(GrantId{actor.name});
  if (grant == nullptr || grant->key_digest != actor.key_digest) return ended("was revoked");
  const GrantState state = state_of(*grant, snapshot.cluster(), wall_time);
  if (state == GrantState::valid) return grant->rights;
  return ended(state == GrantState::expired ? "has expired" : "ended with the rotation of the cluster's CA");
}

}  // namespace shoal

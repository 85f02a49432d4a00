#include "manager/admission.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "model/state/store_format.hpp"
#include "pki/secret.hpp"
#include "plan/commands/bootstrap.hpp"
#include "plan/decision.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/nodes/node_reports.hpp"
#include "plan/nodes/relay_manager.hpp"

namespace shoal::manager {
namespace {

Result<std::string> issue(const Authority& signer, const pki::Subject& subject, std::string_view public_key,
                          Timestamp now, Duration lifetime) {
  return pki::issue_certificate({signer.tls.trust_root, signer.key}, subject, public_key, now, lifetime);
}

// Issues the node a certificate, and adds the key to those that may speak for it.
Result<protocol::CertificateIssued> certify(const Cluster& cluster, Node& node, std::string_view public_key,
                                            Timestamp now) {
  const NodeRole role = is_manager(node) || node.manager_address ? NodeRole::manager : NodeRole::worker;
  const auto certificate = issue(signer_of(cluster), protocol::subject_for(cluster.id, node.id, role), public_key, now,
                                 cluster.spec.ca.node_cert_expiry);
  if (!certificate) return propagate(certificate);
  const auto principal = protocol::principal_of(*certificate);
  if (!principal) return propagate(principal);
  node.keys.push_back(principal->key_digest);
  return protocol::CertificateIssued{*certificate, trusted_ca_bundle(cluster)};
}

Result<IssuedCertificate> register_node(const Snapshot& snapshot, Node node, std::string_view public_key,
                                        const plan::Context& context) {
  node.id = NodeId{context.mint_id()};
  node.description.tls = signer_of(snapshot.cluster()).tls;
  node.status.address = to_string(node.data_address);
  if (node.manager_address) node.status.address = node.manager_address->host;
  auto certified = certify(snapshot.cluster(), node, public_key, context.wall_time());
  if (!certified) return propagate(certified);
  auto batch = plan::admit_node(snapshot, std::move(node), context);
  if (!batch) return propagate(batch);
  return IssuedCertificate{std::move(*batch), std::move(*certified)};
}

// Gives a manager its old record back. The spec that users set is kept; the addresses and keys are replaced.
Result<IssuedCertificate> reinstate(const Snapshot& snapshot, const Node& manager, std::string_view public_key,
                                    const plan::Context& context) {
  Node node = *snapshot.find(manager.id);
  node.spec.role = NodeRole::manager;
  node.manager_address = manager.manager_address;
  node.status.address = manager.manager_address->host;
  node.data_address = manager.data_address;
  node.resync_since = manager.resync_since;
  node.keys = manager.keys;
  node.peer_certificate.clear();
  auto certified = certify(snapshot.cluster(), node, public_key, context.wall_time());
  if (!certified) return propagate(certified);
  IssuedCertificate issued{.certified = std::move(*certified)};
  plan::put_edited(issued.batch, std::move(node), snapshot, context);
  return issued;
}

// `batch` has been applied to `state` without raising its revision, so that one revision holds both.
Result<Bootstrap> add_manager(const Snapshot& state, Batch batch, Node manager, const plan::Context& context) {
  const auto key = pki::generate_key();
  if (!key) return propagate(key);
  manager.spec.role = NodeRole::manager;
  const auto issued = manager.id.empty() ? register_node(state, std::move(manager), key->public_key, context)
                                         : reinstate(state, manager, key->public_key, context);
  if (!issued) return propagate(issued);
  batch.merge(issued->batch);
  return Bootstrap{std::move(batch), {issued->certified.trusted, issued->certified.certificate, key->private_key}};
}

// A recovery may have lost the record of a renewal, so a certificate that was issued since then is accepted.
bool is_newer_than_record(const Cluster& cluster, const Node& node, const protocol::Principal& principal) {
  const auto facts = pki::read_certificate(principal.certificate);
  return node.resync_since && facts && facts->issued_at >= to_wall_time(cluster.clock_offsets, *node.resync_since);
}

}  // namespace

Result<Bootstrap> bootstrap(Cluster settings, Node founder, const plan::Context& context) {
  auto batch = plan::bootstrap_cluster(std::move(settings), context, founder.network_info.ranges);
  if (!batch) return propagate(batch);
  Snapshot founded;
  founded.apply(*batch, 0);
  return add_manager(founded, std::move(*batch), std::move(founder), context);
}

Result<Bootstrap> recover(const Snapshot& snapshot, Node survivor, const plan::Context& context) {
  Batch batch = plan::begin_epoch(snapshot, survivor.id, context);
  Snapshot recovered = snapshot;
  recovered.apply(batch, snapshot.revision());
  survivor.resync_since = context.now;
  return add_manager(recovered, std::move(batch), std::move(survivor), context);
}

bool is_plausible(const NodeDescription& description) {
  return description.hostname.size() <= 255 && encode(description).size() <= std::size_t{256} * 1024;
}

bool is_plausible(const Release& release) { return encode(release).size() <= std::size_t{16} * 1024; }

Result<NodeRole> check_join(const Snapshot& snapshot, const protocol::Join& request) {
  const Cluster& cluster = snapshot.cluster();
  const bool is_for_manager = pki::equal_secrets(request.token, cluster.tokens.manager);
  if (!is_for_manager && !pki::equal_secrets(request.token, cluster.tokens.worker)) {
    return fail(ErrorKind::invalid,
                "A valid join token is necessary to join this cluster; get the current one from `docker swarm "
                "join-token worker` on a manager");
  }
  if (!is_plausible(request.description)) return fail(ErrorKind::invalid, "the node's host name is too long");
  if (!is_for_manager) return NodeRole::worker;
  if (const auto takes = plan::check_takes_another_manager(snapshot); !takes)
    return fail(ErrorKind::invalid, "this node cannot be a manager: {}", takes.error().message);
  if (const auto& fault = request.promotion_check.fault)
    return fail(ErrorKind::invalid, "this node cannot be a manager: {}", fault->message);
  return NodeRole::manager;
}

Result<IssuedCertificate> admit(const Snapshot& snapshot, const protocol::Join& request, Ipv4 origin,
                                const plan::Context& context) {
  const auto role = check_join(snapshot, request);
  if (!role) return propagate(role);
  Node node{.spec = {.role = *role, .availability = request.availability},
            .description = request.description,
            .data_address = origin};
  if (is_plausible(request.release)) node.release = request.release;
  if (*role == NodeRole::manager) {
    if (const auto able = check_can_read_store(snapshot, node); !able) return propagate(able);
    node.manager_address = request.promotion_check.address;
    if (node.manager_address->host.empty()) node.manager_address->host = to_string(origin);
    for (const auto& [id, known] : snapshot.all<Node>()) {
      if (known->manager_address != node.manager_address) continue;
      if (known->is_reachable) {
        return fail(ErrorKind::conflict,
                    "the manager {} is running at {}; give this node an --advertise-addr of its own",
                    known->description.hostname, *node.manager_address);
      }
      if (known->description.hostname == node.description.hostname) node.id = id;
    }
  }
  if (!node.id.empty()) return reinstate(snapshot, node, request.public_key, context);
  return register_node(snapshot, std::move(node), request.public_key, context);
}

Result<IssuedCertificate> renew(const Snapshot& snapshot, const protocol::Principal& principal,
                                std::string_view public_key, const plan::Context& context) {
  if (const auto refusal = authorize(snapshot, principal)) return fail(ErrorKind::forbidden, "{}", refusal->reason);
  Node node = *snapshot.find(principal.node);
  node.keys = {principal.key_digest};
  auto certified = certify(snapshot.cluster(), node, public_key, context.wall_time());
  if (!certified) return propagate(certified);
  return IssuedCertificate{plan::record_node(snapshot, std::move(node), context), std::move(*certified)};
}

std::optional<protocol::Refused> authorize(const Snapshot& snapshot, const protocol::Principal& principal) {
  const auto refusal = [&](std::string_view cause, bool removed) {
    return protocol::Refused{
        fmt::format("node {} {}; run `docker swarm leave` on it, and join again", principal.node, cause), removed,
        plan::view_version_of(snapshot)};
  };
  const Node* node = snapshot.find(principal.node);
  if (node == nullptr) return refusal("was removed from the cluster", true);
  if (node->keys.empty()) return refusal("was a manager before the cluster was recovered without it", true);
  if (std::ranges::count(node->keys, principal.key_digest) == 0 &&
      !is_newer_than_record(snapshot.cluster(), *node, principal))
    return refusal("has had a newer certificate than this", false);
  return std::nullopt;
}

const Authority& issuer_of(const Cluster& cluster, const protocol::Principal& principal) {
  const Authority& signer = signer_of(cluster);
  return pki::is_signed_by(principal.certificate, signer.tls.trust_root) ? signer : cluster.authority;
}

Result<protocol::Credentials> make_serving_credentials(const Cluster& cluster, const NodeId& manager,
                                                       std::set<std::string> hosts, Timestamp now) {
  const auto key = pki::generate_key();
  if (!key) return propagate(key);
  pki::Subject subject = protocol::subject_for(cluster.id, manager, NodeRole::manager);
  subject.hosts = std::move(hosts);
  const auto certificate = issue(cluster.authority, subject, key->public_key, now, cluster.spec.ca.node_cert_expiry);
  if (!certificate) return propagate(certificate);
  return protocol::Credentials{trusted_ca_bundle(cluster), *certificate, key->private_key};
}

Result<std::string> certify_grant(const Cluster& cluster, Grant& grant, std::string_view public_key) {
  const Duration lifetime = grant.expires_at ? *grant.expires_at - grant.created_at : std::chrono::years{100};
  auto certificate =
      issue(signer_of(cluster), protocol::subject_for(cluster.id, grant.id), public_key, grant.created_at, lifetime);
  if (!certificate) return certificate;
  grant.key_digest = protocol::grant_holder_of(*certificate).value().key_digest;
  grant.issuer = signer_of(cluster).tls.issuer_public_key;
  return certificate;
}

}  // namespace shoal::manager

#include "manager/admission.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "pki/secret.hpp"
#include "plan/found.hpp"
#include "plan/reports.hpp"

namespace shoal::manager {
namespace {

Result<std::string> issue(const Cluster& cluster, const Authority& signer, const NodeId& node, NodeRole role,
                          std::string_view public_key, Timestamp now) {
  return pki::issue_certificate({signer.tls.trust_root, signer.key}, protocol::subject_for(cluster.id, node, role),
                                public_key, now, cluster.spec.ca.node_cert_expiry);
}

// Issues the node a certificate, and adds the key to those that may speak for it.
Result<protocol::Certified> certify(const Cluster& cluster, Node& node, std::string_view public_key, Timestamp now) {
  const auto certificate = issue(cluster, signer_of(cluster), node.id, node.spec.role, public_key, now);
  if (!certificate) return pass_on(certificate);
  const auto principal = protocol::principal_of(*certificate);
  if (!principal) return pass_on(principal);
  node.keys.push_back(principal->key_digest);
  return protocol::Certified{*certificate, trusted_by(cluster)};
}

Result<Grant> enrol(const Snapshot& snapshot, Node node, std::string_view public_key, const plan::Context& context) {
  node.id = NodeId{context.mint_id()};
  node.description.tls = signer_of(snapshot.cluster()).tls;
  node.status.address = to_string(node.data_address);
  if (node.manager_address) node.status.address = node.manager_address->host;
  auto certified = certify(snapshot.cluster(), node, public_key, context.now);
  if (!certified) return pass_on(certified);
  auto batch = plan::admit_node(snapshot, std::move(node), context);
  if (!batch) return pass_on(batch);
  return Grant{std::move(*batch), std::move(*certified)};
}

}  // namespace

Result<Founding> found(Cluster settings, Node founder, const plan::Context& context) {
  const auto key = pki::generate_key();
  if (!key) return pass_on(key);
  auto batch = plan::found_cluster(std::move(settings), context, founder.reach.ranges);
  if (!batch) return pass_on(batch);

  Snapshot founded;
  founded.apply(*batch, 0);  // The founder's record goes into the same, first, revision.
  founder.spec.role = NodeRole::manager;
  const auto grant = enrol(founded, std::move(founder), key->public_key, context);
  if (!grant) return pass_on(grant);
  batch->merge(grant->batch);
  return Founding{std::move(*batch), {grant->certified.trusted, grant->certified.certificate, key->private_key}};
}

bool is_plausible(const NodeDescription& description) {
  return description.hostname.size() <= 255 && encode(description).size() <= std::size_t{256} * 1024;
}

Result<Grant> admit(const Snapshot& snapshot, const protocol::Join& request, Ipv4 origin,
                    const plan::Context& context) {
  const JoinTokens& tokens = snapshot.cluster().tokens;
  if (pki::equal_secrets(request.token, tokens.manager)) {
    return fail(ErrorKind::unsupported,
                "this version of Shoal runs one manager; join with the token from `docker swarm join-token worker`");
  }
  if (!pki::equal_secrets(request.token, tokens.worker)) {
    return fail(ErrorKind::invalid,
                "A valid join token is necessary to join this cluster; get the current one from `docker swarm "
                "join-token worker` on the manager");
  }
  if (!is_plausible(request.description)) return fail(ErrorKind::invalid, "the node's host name is too long");
  Node node{.spec = {.availability = request.availability}, .description = request.description, .data_address = origin};
  return enrol(snapshot, std::move(node), request.public_key, context);
}

Result<Grant> renew(const Snapshot& snapshot, const protocol::Principal& principal, std::string_view public_key,
                    const plan::Context& context) {
  if (const auto refusal = vet(snapshot, principal)) return fail(ErrorKind::forbidden, "{}", refusal->reason);
  Node node = *snapshot.find(principal.node);
  node.keys = {principal.key_digest};
  auto certified = certify(snapshot.cluster(), node, public_key, context.now);
  if (!certified) return pass_on(certified);
  return Grant{plan::record_node(snapshot, std::move(node), context), std::move(*certified)};
}

std::optional<protocol::Refused> vet(const Snapshot& snapshot, const protocol::Principal& principal) {
  constexpr std::string_view remedy = "run `docker swarm leave` on it, and join again";
  const Node* node = snapshot.find(principal.node);
  if (node == nullptr) {
    return protocol::Refused{fmt::format("node {} was removed from the cluster; {}", principal.node, remedy), true};
  }
  if (std::ranges::find(node->keys, principal.key_digest) == node->keys.end()) {
    return protocol::Refused{fmt::format("node {} has had a newer certificate than this; {}", principal.node, remedy)};
  }
  return std::nullopt;
}

const Authority& issuer_of(const Cluster& cluster, const protocol::Principal& principal) {
  const Authority& signer = signer_of(cluster);
  return pki::is_signed_by(principal.certificate, signer.tls.trust_root) ? signer : cluster.authority;
}

Result<protocol::Credentials> make_serving_credentials(const Cluster& cluster, const NodeId& manager, Timestamp now) {
  const auto key = pki::generate_key();
  if (!key) return pass_on(key);
  const auto certificate = issue(cluster, cluster.authority, manager, NodeRole::manager, key->public_key, now);
  if (!certificate) return pass_on(certificate);
  return protocol::Credentials{trusted_by(cluster), *certificate, key->private_key};
}

}  // namespace shoal::manager

#include "manager/admission.hpp"

#include <algorithm>

#include "manager/control.hpp"
#include "pki/secret.hpp"
#include "plan/found.hpp"
#include "plan/reports.hpp"

namespace shoal::manager {
namespace {

// Issues the node a certificate, and adds the key to those that may speak for it.
Result<std::string> certify(const Cluster& cluster, Node& node, std::string_view public_key, Timestamp now) {
  auto certificate = pki::issue_certificate({cluster.tls.trust_root, cluster.ca_key},
                                            protocol::subject_for(cluster.id, node.id, node.spec.role), public_key, now,
                                            cluster.spec.ca.node_cert_expiry);
  if (!certificate) return certificate;
  const auto principal = protocol::principal_of(*certificate);
  if (!principal) return pass_on(principal);
  node.keys.push_back(principal->key_digest);
  return certificate;
}

Result<Grant> enrol(const Snapshot& snapshot, Node node, std::string_view public_key, const plan::Context& context) {
  node.id = NodeId{context.mint_id()};
  node.description.tls = snapshot.cluster().tls;
  node.status.address = to_string(node.data_address);
  if (node.manager_address) node.status.address = node.manager_address->host;
  auto certificate = certify(snapshot.cluster(), node, public_key, context.now);
  if (!certificate) return pass_on(certificate);
  auto batch = plan::admit_node(snapshot, std::move(node), context);
  if (!batch) return pass_on(batch);
  return Grant{std::move(*batch), std::move(*certificate)};
}

}  // namespace

Result<Founding> found(Cluster settings, Node founder) {
  const auto authority = pki::create_authority(io::wall_time());
  if (!authority) return pass_on(authority);
  const auto tls = protocol::describe_authority(authority->certificate);
  if (!tls) return pass_on(tls);
  const auto key = pki::generate_key();
  if (!key) return pass_on(key);

  const plan::Context context = live_context(authority->certificate);
  settings.id = ClusterId{context.mint_id()};
  settings.tls = *tls;
  settings.ca_key = authority->key;
  auto batch = plan::found_cluster(std::move(settings), context);
  if (!batch) return pass_on(batch);

  Snapshot founded;
  founded.apply(*batch, 0);  // The founder's record goes into the same, first, revision.
  founder.spec.role = NodeRole::manager;
  const auto grant = enrol(founded, std::move(founder), key->public_key, context);
  if (!grant) return pass_on(grant);
  batch->merge(grant->batch);
  return Founding{std::move(*batch), {authority->certificate, grant->certificate, key->private_key}};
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
  Node node{.spec = {.availability = request.availability}, .description = request.description, .data_address = origin};
  return enrol(snapshot, std::move(node), request.public_key, context);
}

Result<Grant> renew(const Snapshot& snapshot, const protocol::Principal& principal, std::string_view public_key,
                    const plan::Context& context) {
  if (const auto refusal = vet(snapshot, principal)) return fail(ErrorKind::forbidden, "{}", refusal->reason);
  Node node = *snapshot.find(principal.node);
  node.keys = {principal.key_digest};
  auto certificate = certify(snapshot.cluster(), node, public_key, context.now);
  if (!certificate) return pass_on(certificate);
  return Grant{plan::record_node(snapshot, std::move(node), context), std::move(*certificate)};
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

}  // namespace shoal::manager

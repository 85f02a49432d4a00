#include "protocol/credentials.hpp"

#include "base/codec.hpp"

namespace shoal::protocol {

pki::Subject subject_for(const ClusterId& cluster, const NodeId& node, NodeRole role) {
  return {to_string(cluster), fmt::format("swarm-{}", role), to_string(node)};
}

Result<Principal> principal_of(std::string_view certificate) {
  const auto facts = pki::read_certificate(certificate);
  if (!facts) return propagate(facts);
  const ClusterId cluster{facts->subject.cluster};
  const NodeId node{facts->subject.node};
  for (const NodeRole role : {NodeRole::worker, NodeRole::manager}) {
    if (facts->subject == subject_for(cluster, node, role))
      return Principal{cluster, node, role, facts->key_digest, std::string{certificate}};
  }
  return fail(ErrorKind::forbidden, "the certificate is not that of a node");
}

pki::Subject subject_for(const ClusterId& cluster, const GrantId& grant) {
  return {to_string(cluster), "shoal-grant", to_string(grant)};
}

std::optional<Actor> grant_holder_of(std::string_view certificate) {
  const auto facts = pki::read_certificate(certificate);
  if (!facts || facts->subject != subject_for(ClusterId{facts->subject.cluster}, GrantId{facts->subject.node}))
    return std::nullopt;
  return Actor{.via = Via::grant, .name = facts->subject.node, .key_digest = facts->key_digest};
}

Timestamp renewal_time(const Credentials& credentials) {
  const auto facts = pki::read_certificate(credentials.certificate);
  return facts ? facts->issued_at + (facts->expires_at - facts->issued_at) / 2 : Timestamp{};
}

Fields<Credentials> Credentials::fields() {
  return {
      field<&Credentials::trusted>("Trusted"),
      field<&Credentials::certificate>("Certificate"),
      field<&Credentials::key>("Key"),
  };
}

}  // namespace shoal::protocol

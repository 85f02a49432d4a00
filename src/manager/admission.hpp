// Cluster membership: bootstrapping a cluster, admitting nodes, authorizing their connections, and renewing
// certificates.
#pragma once

#include "model/state/snapshot.hpp"
#include "plan/context.hpp"
#include "protocol/credentials.hpp"
#include "protocol/messages.hpp"

namespace shoal::manager {

// Writes to make durable first, and a certificate to hand out afterwards.
struct IssuedCertificate {
  Batch batch;
  protocol::CertificateIssued certified;
};

struct Bootstrap {
  Batch batch;
  protocol::Credentials credentials;
};

// Makes the CA, and a cluster with these settings whose only member is `founder`. The batch is for an empty store.
[[nodiscard]] Result<Bootstrap> bootstrap(Cluster settings, Node founder, const plan::Context& context);

// Makes `survivor` the only manager of a cluster that has lost the others. If it has an ID, it takes over that record.
[[nodiscard]] Result<Bootstrap> recover(const Snapshot& snapshot, Node survivor, const plan::Context& context);

// Whether what a node says of itself has a size that a real node could have. It is stored, and nodes are not trusted.
bool is_plausible(const NodeDescription& description);
bool is_plausible(const Release& release);

// The role that the request would be admitted in.
[[nodiscard]] Result<NodeRole> check_join(const Snapshot& snapshot, const protocol::Join& request);

// `origin` is the request's source address. A manager that has lost its data directory gets its old record back.
[[nodiscard]] Result<IssuedCertificate> admit(const Snapshot& snapshot, const protocol::Join& request, Ipv4 origin,
                                              const plan::Context& context);

// The node's old key goes on working until the new one is used, since the certificate may never arrive.
[[nodiscard]] Result<IssuedCertificate> renew(const Snapshot& snapshot, const protocol::Principal& principal,
                                              std::string_view public_key, const plan::Context& context);

// Checks the holder of a certificate of our CA against the node records. Returns the refusal, if there is one.
std::optional<protocol::Refused> authorize(const Snapshot& snapshot, const protocol::Principal& principal);

// The CA that signed a certificate that the cluster trusts.
const Authority& issuer_of(const Cluster& cluster, const protocol::Principal& principal);

// The server certificate of a manager's control port. It is signed by the CA that every node and every join token
// knows, which during a CA rotation the manager's own node certificate is not.
[[nodiscard]] Result<protocol::Credentials> make_serving_credentials(const Cluster& cluster, const NodeId& manager,
                                                                     std::set<std::string> hosts, Timestamp now);

// Issues the certificate of a new grant, and records its key and its issuer in the grant.
[[nodiscard]] Result<std::string> certify_grant(const Cluster& cluster, Grant& grant, std::string_view public_key);

}  // namespace shoal::manager

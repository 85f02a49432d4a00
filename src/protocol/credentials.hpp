// A node's certificate and key, and the CA certificates that it trusts.
#pragma once

#include "model/objects/audit_entry.hpp"
#include "model/objects/node.hpp"
#include "pki/certificate.hpp"

namespace shoal::protocol {

struct Credentials {
  std::string trusted;  // The cluster's CA; during a rotation, both.
  std::string certificate;
  std::string key;

  static Fields<Credentials> fields();
};

// The node that a certificate identifies.
struct Principal {
  ClusterId cluster;
  NodeId node;
  NodeRole role = NodeRole::worker;
  std::string key_digest;
  std::string certificate;
};

pki::Subject subject_for(const ClusterId& cluster, const NodeId& node, NodeRole role);

// Reads a certificate without trusting it.
[[nodiscard]] Result<Principal> principal_of(std::string_view certificate);

pki::Subject subject_for(const ClusterId& cluster, const GrantId& grant);
// The holder of a grant that a certificate names, without trusting it. Nothing for any other certificate.
std::optional<Actor> grant_holder_of(std::string_view certificate);

// Halfway through the certificate's life.
Timestamp renewal_time(const Credentials& credentials);

}  // namespace shoal::protocol

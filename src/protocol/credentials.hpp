// What a node proves itself with, and whom it believes.
#pragma once

#include "model/node.hpp"
#include "pki/certificate.hpp"

namespace shoal::protocol {

struct Credentials {
  std::string trust_root;
  std::string certificate;
  std::string key;

  static Fields<Credentials> fields();
};

// Whom a certificate names.
struct Principal {
  ClusterId cluster;
  NodeId node;
  NodeRole role = NodeRole::worker;
  std::string key_digest;
};

pki::Subject subject_for(const ClusterId& cluster, const NodeId& node, NodeRole role);

// Reads a certificate without trusting it.
[[nodiscard]] Result<Principal> principal_of(std::string_view certificate);

// A CA's certificate, as the API shows it.
[[nodiscard]] Result<TlsInfo> describe_authority(const std::string& trust_root);

}  // namespace shoal::protocol

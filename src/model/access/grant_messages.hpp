// The bodies of the calls behind `shoal access`.
#pragma once

#include "model/access/authentication.hpp"

namespace shoal {

// The client makes the key, so its private half never reaches the cluster.
struct GrantRequest {
  std::string name;
  Rights rights;
  std::optional<Duration> ttl;
  std::string host;  // HOST or HOST:PORT. By default, the address of the manager that is asked.
  std::string public_key;

  static Fields<GrantRequest> fields();
};

struct IssuedGrant {
  HostPort address;
  std::string certificate;
  std::string trusted;
  std::optional<Timestamp> expires_at;

  static Fields<IssuedGrant> fields();
};

struct ListedGrant {
  std::string name;
  Rights rights;
  Timestamp created_at;
  std::optional<Timestamp> expires_at;
  GrantState state = GrantState::valid;

  static Fields<ListedGrant> fields();
};

}  // namespace shoal

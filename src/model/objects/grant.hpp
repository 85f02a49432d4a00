// What a client of the API may do, and the stored record that gives a named client those rights.
#pragma once

#include <optional>
#include <set>

#include "base/encoding.hpp"
#include "base/enum.hpp"
#include "model/objects/object.hpp"

namespace shoal {

// Each role may do all that those before it may. `read` is that of a task with shoal.api=read, and cannot be granted.
enum class Role { read, view, deploy, admin };
constexpr auto names(Role /*role*/) { return std::array{"read", "view", "deploy", "admin"}; }

struct Rights {
  Role role = Role::read;
  std::set<std::string> stacks;  // Empty for the whole cluster.
  // Objects from outside those stacks that their services may use, by name.
  std::set<std::string> networks;
  std::set<std::string> secrets;
  std::set<std::string> configs;
  std::set<std::string> volumes;

  bool operator==(const Rights&) const = default;
  static Fields<Rights> fields();
};

inline bool is_admin(const Rights& rights) { return rights.role == Role::admin; }

// Its holder proves itself with a client certificate of the cluster's CA. Erasing the record revokes it.
struct Grant {
  GrantId id;  // The name that the operator chose.
  Rights rights;
  std::string key_digest;  // Of the one key that the grant is for.
  Bytes issuer;            // The public key of the CA that signed the certificate.
  std::string host;        // Where the holder dials a manager. Every manager's certificate names it.
  // Both are wall time, like the dates of a certificate: cluster time stands still while all managers are off.
  Timestamp created_at;
  std::optional<Timestamp> expires_at;

  bool operator==(const Grant&) const = default;
  static Fields<Grant> fields();
};

}  // namespace shoal

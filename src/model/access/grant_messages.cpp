#include "model/access/grant_messages.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<GrantRequest> GrantRequest::fields() {
  return {field<&GrantRequest::name>("Name"), field<&GrantRequest::rights>("Rights"), field<&GrantRequest::ttl>("TTL"),
          field<&GrantRequest::host>("Host"), field<&GrantRequest::public_key>("PublicKey")};
}

Fields<IssuedGrant> IssuedGrant::fields() {
  return {field<&IssuedGrant::address>("Address"), field<&IssuedGrant::certificate>("Certificate"),
          field<&IssuedGrant::trusted>("CA"), field<&IssuedGrant::expires_at>("ExpiresAt")};
}

Fields<ListedGrant> ListedGrant::fields() {
  return {field<&ListedGrant::name>("Name"), field<&ListedGrant::rights>("Rights"),
          field<&ListedGrant::created_at>("CreatedAt"), field<&ListedGrant::expires_at>("ExpiresAt"),
          field<&ListedGrant::state>("State", always)};
}

}  // namespace shoal

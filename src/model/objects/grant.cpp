#include "model/objects/grant.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<Rights> Rights::fields() {
  return {field<&Rights::role>("Role", always), field<&Rights::stacks>("Stacks"),
          field<&Rights::networks>("Networks"), field<&Rights::secrets>("Secrets"),
          field<&Rights::configs>("Configs"),   field<&Rights::volumes>("Volumes")};
}

Fields<Grant> Grant::fields() {
  return {field<&Grant::id>("ID"),
          field<&Grant::rights>("Rights"),
          field<&Grant::key_digest>("KeyDigest"),
          field<&Grant::issuer>("Issuer"),
          field<&Grant::host>("Host"),
          field<&Grant::created_at>("CreatedAt"),
          field<&Grant::expires_at>("ExpiresAt")};
}

}  // namespace shoal

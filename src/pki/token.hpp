// Join tokens, in Swarm's form: "SWMTKN-1-<digest of the CA's certificate>-<secret>".
//
// The digest lets a new node recognise the cluster before it gives away the secret.
#pragma once

#include <string>

#include "base/error.hpp"

namespace shoal::pki {

std::string mint_join_token(std::string_view ca_certificate);

// Checks only the form. The error never repeats the token.
[[nodiscard]] Result<> check_join_token(std::string_view token);

bool token_vouches_for(std::string_view token, std::string_view ca_certificate);

}  // namespace shoal::pki

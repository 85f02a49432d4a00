// The secrets that people copy and paste, in Swarm's forms.
//
// A join token is "SWMTKN-1-<digest of the CA's certificate>-<secret>". The digest lets a new node recognise the
// cluster before it gives away the secret. An unlock key is "SWMKEY-1-<a sealing key>".
#pragma once

#include <string>

#include "base/error.hpp"

namespace shoal::pki {

std::string generate_join_token(std::string_view ca_certificate);

// Checks only the form. The error never repeats the token.
[[nodiscard]] Result<> check_join_token(std::string_view token);

bool token_matches_ca(std::string_view token, std::string_view ca_certificate);

std::string generate_unlock_key();

// Extracts the sealing key from an unlock key.
[[nodiscard]] Result<std::string> read_unlock_key(std::string_view unlock_key);

}  // namespace shoal::pki

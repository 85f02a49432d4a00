#include "fuzz.hpp"
#include "pki/secret.hpp"
#include "pki/token.hpp"

void shoal::fuzz(std::string_view input) {
  static const std::size_t token_size = pki::generate_join_token("ca").size();
  expect(!pki::check_join_token(input) || input.size() == token_size, "a join token has one length");
  const auto key = pki::read_unlock_key(input);
  expect(!key || key->size() == pki::sealing_key_size, "an unlock key holds a sealing key");
}

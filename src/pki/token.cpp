#include "pki/token.hpp"

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "pki/secret.hpp"

namespace shoal::pki {
namespace {

constexpr std::string_view unlock_key_prefix = "SWMKEY-1-";
constexpr std::size_t digest_digits = 50;
constexpr std::size_t secret_digits = 25;
constexpr std::size_t secret_bytes = 16;

std::string public_part(std::string_view ca_certificate) {
  return fmt::format("SWMTKN-1-{}-", to_base36(sha256(ca_certificate), digest_digits));
}

bool is_base36(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz") == std::string::npos;
}

}  // namespace

std::string generate_join_token(std::string_view ca_certificate) {
  return public_part(ca_certificate) + to_base36(random_bytes(secret_bytes), secret_digits);
}

Result<> check_join_token(std::string_view token) {
  const auto parts = split(token, '-');
  if (parts.size() == 4 && parts[0] == "SWMTKN" && parts[1] == "1" && is_base36(parts[2], digest_digits) &&
      is_base36(parts[3], secret_digits)) {
    return {};
  }
  return fail(ErrorKind::invalid,
              "invalid join token; copy it whole from `docker swarm join-token worker` on a manager");
}

bool token_matches_ca(std::string_view token, std::string_view ca_certificate) {
  return token.starts_with(public_part(ca_certificate));
}

std::string generate_unlock_key() {
  const std::string padded = to_base64(random_bytes(sealing_key_size));
  return fmt::format("{}{}", unlock_key_prefix, cut(padded, '=').before);
}

Result<std::string> read_unlock_key(std::string_view unlock_key) {
  if (unlock_key.starts_with(unlock_key_prefix)) {
    const auto key = from_base64(unlock_key.substr(unlock_key_prefix.size()));
    if (key && key->size() == sealing_key_size) return *key;
  }
  return fail(ErrorKind::invalid, "invalid key string; an unlock key is one line that starts with {}",
              unlock_key_prefix);
}

}  // namespace shoal::pki

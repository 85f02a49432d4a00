#include "pki/token.hpp"

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "pki/secret.hpp"

namespace shoal::pki {
namespace {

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

std::string mint_join_token(std::string_view ca_certificate) {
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

bool token_vouches_for(std::string_view token, std::string_view ca_certificate) {
  return token.starts_with(public_part(ca_certificate));
}

}  // namespace shoal::pki

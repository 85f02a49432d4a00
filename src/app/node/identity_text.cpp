#include "app/node/identity_text.hpp"

#include "base/versioned.hpp"
#include "pki/secret.hpp"
#include "pki/token.hpp"

namespace shoal::app {
namespace {

// The format of node.json. A file of a newer format is refused.
constexpr int identity_format = 2;
constexpr std::string_view identity_seal_label = "node.json";
constexpr std::string_view checksum_member = "Checksum";

struct SealedIdentity {
  Bytes sealed;

  static Fields<SealedIdentity> fields() { return {field<&SealedIdentity::sealed>("Sealed")}; }
};

std::string checksum_of(Json json) {
  json.erase(checksum_member);
  return to_base64(pki::sha256(json.dump()));
}

Result<std::string> with_checksum(std::string_view text) {
  auto json = Json::parse(text);
  if (!json) return propagate(json);
  json->set(checksum_member, checksum_of(*json));
  return json->dump();
}

// Shoal 0.1.0 wrote no checksum.
Result<> check_is_intact(std::string_view text) {
  if (text.empty()) return fail(ErrorKind::invalid, "it is empty");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return fail(ErrorKind::invalid, "it was saved as UTF-16, and must be UTF-8");
  const auto json = Json::parse(text);
  if (!json) {
    const std::string_view harm = text.starts_with('{') ? "it is cut short or partly overwritten" : "it is not JSON";
    return fail(ErrorKind::invalid, "{} ({})", harm, json.error().message);
  }
  if (auto known = check_format((*json)["Format"].integer(), identity_format); !known) return known;
  const std::string_view checksum = (*json)[checksum_member].string();
  if (checksum.empty() || checksum == checksum_of(*json)) return {};
  return fail(ErrorKind::invalid, "its checksum is wrong, so its content was changed after Shoal wrote it");
}

Result<Identity> decode_identity(std::string_view text, const std::string& unlock_key) {
  const auto outer = decode_versioned<SealedIdentity>(text, identity_format);
  if (!outer) return propagate(outer);
  if (outer->sealed.empty()) return decode_versioned<Identity>(text, identity_format);
  const auto plain =
      pki::unseal(pki::read_unlock_key(unlock_key).value_or(""), identity_seal_label, outer->sealed.data);
  if (!plain) return propagate(plain);
  auto identity = decode_versioned<Identity>(*plain, identity_format);
  if (identity) identity->unlock_key = unlock_key;
  return identity;
}

}  // namespace

Result<std::string> identity_to_text(const Identity& identity) {
  const std::string plain = encode_versioned(identity, identity_format);
  if (identity.unlock_key.empty()) return with_checksum(plain);
  const auto key = pki::read_unlock_key(identity.unlock_key);
  if (!key) return key;
  return with_checksum(
      encode_versioned(SealedIdentity{{pki::seal(*key, identity_seal_label, plain)}}, identity_format));
}

Result<Identity> identity_from_text(std::string_view text, const std::string& unlock_key) {
  text = without_byte_order_mark(text);
  if (const auto intact = check_is_intact(text); !intact) return propagate(intact);
  auto identity = decode_identity(text, unlock_key);
  if (identity && !protocol::principal_of(identity->credentials.certificate))
    return fail(ErrorKind::invalid, "it holds no certificate of a node");
  return identity;
}

}  // namespace shoal::app

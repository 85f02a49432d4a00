#include "swarm/raft/keys.hpp"

#include <openssl/pem.h>
#include <sodium.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "pki/openssl.hpp"
#include "pki/token.hpp"
#include "swarm/raft/messages.hpp"

namespace shoal::swarm {
namespace {

int supply_password(char* buffer, int size, int /*writing*/, void* context) {
  const auto& password = *static_cast<const std::string*>(context);
  if (password.empty() || std::cmp_greater(password.size(), size)) return -1;
  std::ranges::copy(password, buffer);
  return static_cast<int>(password.size());
}

Result<std::string> decrypt_private_key(std::string_view pem, std::string password) {
  using Bio = pki::Owned<BIO, BIO_free>;
  const Bio input{BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))};
  const pki::Owned<EVP_PKEY, EVP_PKEY_free> key{
      PEM_read_bio_PrivateKey(input.get(), nullptr, supply_password, &password)};
  const Bio output{BIO_new(BIO_s_mem())};
  if (!key || PEM_write_bio_PrivateKey(output.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    ERR_clear_error();
    if (pem.contains("ENCRYPTED")) return fail(ErrorKind::unauthorized, "the unlock key does not open the node's key");
    return fail(ErrorKind::invalid, "the node's key is not valid PEM");
  }
  char* data = nullptr;
  const long size = BIO_get_mem_data(output.get(), &data);
  return std::string{data, static_cast<std::size_t>(size)};
}

}  // namespace

Result<NodeKey> read_node_key(std::string_view file, std::string_view unlock_key) {
  const std::string password = pki::read_unlock_key(unlock_key).value_or("");
  NodeKey key;
  std::string standard_pem;  // OpenSSL refuses headers that it does not know.
  for (const std::string_view line : split(file, '\n')) {
    const auto [name, value] = cut(line, ':');
    if (name == "raft-dek" || name == "raft-dek-pending") {
      auto raft_key = unseal_record(from_base64(trim(value.value_or(""))).value_or(""), {password});
      if (!raft_key) return propagate(raft_key, "the key of the Raft files");
      key.raft_keys.push_back(std::move(*raft_key));
    } else if (name == "DEK-Info") {
      standard_pem += fmt::format("{}\n\n", line);
    } else if (!line.empty() && (!value || name == "Proc-Type")) {
      standard_pem += fmt::format("{}\n", line);
    }
  }
  auto private_key = decrypt_private_key(standard_pem, password);
  if (!private_key) return propagate(private_key);
  key.private_key = std::move(*private_key);
  return key;
}

Result<std::string> unseal_record(std::string_view record, const RaftKeys& keys) {
  using Algorithm = swarmkit::MaybeEncryptedRecord::Algorithm;
  const auto message = protobuf::decode<swarmkit::MaybeEncryptedRecord>(record);
  if (!message) return propagate(message);
  const std::string_view data = message->data;
  const std::string_view nonce = message->nonce;
  if (message->algorithm == Algorithm::none) return std::string{data};
  if (message->algorithm != Algorithm::secretbox)
    return fail(ErrorKind::unsupported, "it is encrypted for FIPS mode, which Shoal cannot read");
  if (data.size() < crypto_secretbox_MACBYTES || nonce.size() != crypto_secretbox_NONCEBYTES)
    return fail(ErrorKind::invalid, "an encrypted record is malformed");
  expect(sodium_init() >= 0, "libsodium starts");
  std::string plain(data.size() - crypto_secretbox_MACBYTES, '\0');
  const auto opens = [&](const std::string& key) {
    return key.size() == crypto_secretbox_KEYBYTES &&
           crypto_secretbox_open_easy(pki::as_writable_bytes(plain), pki::as_bytes(data), data.size(),
                                      pki::as_bytes(nonce), pki::as_bytes(key)) == 0;
  };
  if (std::ranges::any_of(keys, opens)) return plain;
  return fail(ErrorKind::unauthorized, "a record is encrypted with another key");
}

}  // namespace shoal::swarm

#include "pki/secret.hpp"

#include <openssl/rand.h>
#include <openssl/sha.h>

#include "pki/openssl.hpp"

namespace shoal::pki {
namespace {

// The layout of sealed data: nonce, ciphertext, tag.
constexpr std::size_t nonce_size = 12;
constexpr std::size_t tag_size = 16;

enum class Direction { decrypt, encrypt };

class Gcm {
 public:
  Gcm(Direction direction, std::string_view key, std::string_view nonce, std::string_view label) {
    expect(key.size() == sealing_key_size, "a sealing key has 32 bytes");
    check(EVP_CipherInit_ex(context_.get(), EVP_aes_256_gcm(), nullptr, as_bytes(key), as_bytes(nonce),
                            static_cast<int>(direction)));
    update(nullptr, label);
  }

  std::string transform(std::string_view input) {
    std::string output(input.size(), '\0');
    update(as_writable_bytes(output), input);
    return output;
  }

  std::string finish_with_tag() {
    check(finish());
    std::string tag(tag_size, '\0');
    check(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_GET_TAG, tag_size, tag.data()));
    return tag;
  }

  bool finish_and_verify(std::string tag) {
    check(EVP_CIPHER_CTX_ctrl(context_.get(), EVP_CTRL_GCM_SET_TAG, tag_size, tag.data()));
    return finish() == 1;
  }

 private:
  static void check(int status) { expect(status == 1, "OpenSSL has AES-256-GCM"); }

  void update(unsigned char* output, std::string_view input) {
    int written = 0;
    check(EVP_CipherUpdate(context_.get(), output, &written, as_bytes(input), static_cast<int>(input.size())));
  }

  int finish() {
    int written = 0;
    return EVP_CipherFinal_ex(context_.get(), nullptr, &written);
  }

  Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> context_{EVP_CIPHER_CTX_new()};
};

}  // namespace

std::string random_bytes(std::size_t size) {
  std::string bytes(size, '\0');
  expect(RAND_bytes(as_writable_bytes(bytes), static_cast<int>(size)) == 1, "the system has randomness");
  return bytes;
}

std::string sha256(std::string_view data) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(as_bytes(data), data.size(), as_writable_bytes(digest));
  return digest;
}

bool equal_secrets(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string seal(std::string_view key, std::string_view label, std::string_view plain) {
  std::string sealed = random_bytes(nonce_size);
  Gcm gcm{Direction::encrypt, key, sealed, label};
  sealed += gcm.transform(plain);
  sealed += gcm.finish_with_tag();
  return sealed;
}

Result<std::string> unseal(std::string_view key, std::string_view label, std::string_view sealed) {
  if (key.size() == sealing_key_size && sealed.size() >= nonce_size + tag_size) {
    Gcm gcm{Direction::decrypt, key, sealed.substr(0, nonce_size), label};
    std::string plain = gcm.transform(sealed.substr(nonce_size, sealed.size() - nonce_size - tag_size));
    if (gcm.finish_and_verify(std::string{sealed.substr(sealed.size() - tag_size)})) return plain;
  }
  return fail_openssl(ErrorKind::unauthorized, "it is damaged, or was sealed with another key");
}

}  // namespace shoal::pki

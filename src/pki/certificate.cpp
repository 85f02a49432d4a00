#include "pki/certificate.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <span>

#include "base/encoding.hpp"
#include "pki/openssl.hpp"
#include "pki/secret.hpp"

namespace shoal::pki {
namespace {

using Bio = Owned<BIO, BIO_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;

constexpr Duration backdating = 1h;
constexpr Duration authority_lifetime = std::chrono::years{20};

struct Extension {
  int id;
  const char* value;
};

constexpr std::array authority_extensions{Extension{NID_basic_constraints, "critical,CA:TRUE"},
                                          Extension{NID_key_usage, "critical,keyCertSign,cRLSign"},
                                          Extension{NID_subject_key_identifier, "hash"}};
constexpr std::array node_extensions{
    Extension{NID_basic_constraints, "critical,CA:FALSE"}, Extension{NID_key_usage, "critical,digitalSignature"},
    Extension{NID_ext_key_usage, "serverAuth,clientAuth"}, Extension{NID_authority_key_identifier, "keyid"}};

// Without this, OpenSSL would ask the terminal for the password of an encrypted key.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

template <class Owner>
Owner from_pem(std::string_view pem, auto read) {
  const Bio bio{BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))};
  return Owner{bio ? read(bio.get(), nullptr, no_password, nullptr) : nullptr};
}

std::string write_to_string(auto write) {
  const Bio bio{BIO_new(BIO_s_mem())};
  write(bio.get());
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

std::string to_der(const auto* object, auto encode) {
  std::string der(std::max(encode(object, nullptr), 0), '\0');
  unsigned char* cursor = as_writable_bytes(der);
  encode(object, &cursor);
  return der;
}

bool set_subject(X509_NAME* name, const Subject& subject) {
  const auto add = [name](int id, std::string_view text) {
    return text.empty() || X509_NAME_add_entry_by_NID(name, id, MBSTRING_UTF8, as_bytes(text),
                                                      static_cast<int>(text.size()), -1, 0) == 1;
  };
  return add(NID_organizationName, subject.cluster) && add(NID_organizationalUnitName, subject.role) &&
         add(NID_commonName, subject.node);
}

Subject get_subject(const X509_NAME* name) {
  const auto get = [name](int id) -> std::string {
    const X509_NAME_ENTRY* entry = X509_NAME_get_entry(name, X509_NAME_get_index_by_NID(name, id, -1));
    if (entry == nullptr) return {};
    const ASN1_STRING* text = X509_NAME_ENTRY_get_data(entry);
    return {reinterpret_cast<const char*>(text->data), static_cast<std::size_t>(text->length)};
  };
  return {get(NID_organizationName), get(NID_organizationalUnitName), get(NID_commonName)};
}

std::time_t to_seconds(Timestamp time) { return time.time_since_epoch() / 1s; }

Timestamp to_timestamp(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  const std::string text = fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}Z", parts.tm_year + 1900, parts.tm_mon + 1,
                                       parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec);
  return parse_timestamp(text).value_or(Timestamp{});
}

bool set_random_serial(X509* certificate) {
  const std::string bytes = random_bytes(16);
  const Owned<BIGNUM, BN_free> serial{BN_bin2bn(as_bytes(bytes), static_cast<int>(bytes.size()), nullptr)};
  return BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr;
}

bool add_extensions(X509* certificate, X509* issuer, std::span<const Extension> extensions) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension{X509V3_EXT_conf_nid(nullptr, &context, id, value)};
    if (!extension || X509_add_ext(certificate, extension.get(), -1) != 1) return false;
  }
  return true;
}

bool add_hosts(X509* certificate, const std::set<std::string>& hosts) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names{GENERAL_NAMES_new()};
  for (const std::string& host : hosts) {
    const Owned<ASN1_OCTET_STRING, ASN1_OCTET_STRING_free> address{a2i_IPADDRESS(host.c_str())};
    GENERAL_NAME* name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, address ? GEN_IPADD : GEN_DNS, host.c_str(), 0);
    if (name == nullptr || sk_GENERAL_NAME_push(names.get(), name) == 0) return false;
  }
  return hosts.empty() || X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, X509V3_ADD_DEFAULT) == 1;
}

struct SigningRequest {
  const Subject& subject;
  EVP_PKEY* key;
  Timestamp now;
  Duration lifetime;
  std::span<const Extension> extensions;
};

// With no issuer, the certificate signs itself.
Result<std::string> sign(const SigningRequest& request, X509* issuer, EVP_PKEY* issuer_key) {
  const Certificate owner{X509_new()};
  X509* certificate = owner.get();
  if (issuer == nullptr) issuer = certificate;
  const bool made =
      X509_set_version(certificate, X509_VERSION_3) == 1 && set_random_serial(certificate) &&
      set_subject(X509_get_subject_name(certificate), request.subject) &&
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
      ASN1_TIME_set(X509_getm_notBefore(certificate), to_seconds(request.now - backdating)) != nullptr &&
      ASN1_TIME_set(X509_getm_notAfter(certificate), to_seconds(request.now) + request.lifetime / 1s) != nullptr &&
      X509_set_pubkey(certificate, request.key) == 1 && add_extensions(certificate, issuer, request.extensions) &&
      add_hosts(certificate, request.subject.hosts) && X509_sign(certificate, issuer_key, EVP_sha256()) > 0;
  if (!made) return fail_openssl(ErrorKind::internal, "signing a certificate");
  return write_to_string([&](BIO* bio) { PEM_write_bio_X509(bio, certificate); });
}

Result<Authority> create_root(const Subject& subject, Timestamp now, std::span<const Extension> extensions) {
  const auto pair = generate_key();
  if (!pair) return propagate(pair);
  const auto key = from_pem<Key>(pair->private_key, PEM_read_bio_PrivateKey);
  const auto certificate = sign({subject, key.get(), now, authority_lifetime, extensions}, nullptr, key.get());
  if (!certificate) return propagate(certificate);
  return Authority{*certificate, pair->private_key};
}

}  // namespace

Result<KeyPair> generate_key() {
  const Key key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  if (!key) return fail_openssl(ErrorKind::internal, "making a key");
  return KeyPair{write_to_string([&](BIO* bio) {
                   PEM_write_bio_PrivateKey(bio, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
                 }),
                 write_to_string([&](BIO* bio) { PEM_write_bio_PUBKEY(bio, key.get()); })};
}

Result<Authority> create_authority(Timestamp now) {
  return create_root({.node = "swarm-ca"}, now, authority_extensions);
}

Result<Authority> create_self_signed(const Subject& subject, Timestamp now) {
  return create_root(subject, now, std::span{node_extensions}.first(node_extensions.size() - 1));  // It has no issuer.
}

Result<Authority> adopt_authority(const Authority& supplied, Timestamp now) {
  const auto refuse = [](std::string_view why) { return fail_openssl(ErrorKind::invalid, why); };
  const auto certificate = from_pem<Certificate>(supplied.certificate, PEM_read_bio_X509);
  if (!certificate) return refuse("the CA certificate is not valid PEM");
  const auto key = from_pem<Key>(supplied.key, PEM_read_bio_PrivateKey);
  if (!key) return refuse("give the CA's key too, as PEM without a password; external CAs are not supported");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) return refuse("the CA key is not the certificate's");
  if (X509_check_ca(certificate.get()) != 1 || X509_self_signed(certificate.get(), 1) != 1) {
    return refuse("the certificate must be that of a root CA: self-signed, with CA:TRUE");
  }
  if (to_timestamp(X509_get0_notAfter(certificate.get())) < now) return refuse("the CA certificate has expired");
  const Subject trial{.node = "trial"};
  if (!sign({trial, key.get(), now, 1h, node_extensions}, certificate.get(), key.get())) {
    return refuse("the CA key cannot sign with SHA-256; use an ECDSA or RSA key");
  }
  return Authority{write_to_string([&](BIO* bio) { PEM_write_bio_X509(bio, certificate.get()); }), supplied.key};
}

Result<std::string> issue_certificate(const Authority& authority, const Subject& subject, std::string_view public_key,
                                      Timestamp now, Duration lifetime) {
  const auto key = from_pem<Key>(public_key, PEM_read_bio_PUBKEY);
  if (!key) return fail_openssl(ErrorKind::invalid, "the public key is not valid PEM");
  const auto issuer = from_pem<Certificate>(authority.certificate, PEM_read_bio_X509);
  const auto issuer_key = from_pem<Key>(authority.key, PEM_read_bio_PrivateKey);
  if (!issuer || !issuer_key) return fail_openssl(ErrorKind::internal, "reading the CA");
  return sign({subject, key.get(), now, lifetime, node_extensions}, issuer.get(), issuer_key.get());
}

Result<CertificateInfo> read_certificate(std::string_view certificate) {
  const auto parsed = from_pem<Certificate>(certificate, PEM_read_bio_X509);
  if (!parsed) return fail_openssl(ErrorKind::invalid, "the certificate is not valid PEM");
  const X509_NAME* name = X509_get_subject_name(parsed.get());
  const std::string public_key = to_der(X509_get_X509_PUBKEY(parsed.get()), i2d_X509_PUBKEY);
  return CertificateInfo{
      .subject = get_subject(name),
      .issued_at = to_timestamp(X509_get0_notBefore(parsed.get())) + backdating,
      .expires_at = to_timestamp(X509_get0_notAfter(parsed.get())),
      .key_digest = to_base36(sha256(public_key), 50),
      .raw_subject = to_der(name, i2d_X509_NAME),
      .raw_public_key = public_key,
  };
}

bool is_signed_by(std::string_view certificate, std::string_view ca_certificate) {
  const auto leaf = from_pem<Certificate>(certificate, PEM_read_bio_X509);
  const auto issuer = from_pem<Certificate>(ca_certificate, PEM_read_bio_X509);
  const bool is_signed = leaf && issuer && X509_verify(leaf.get(), X509_get0_pubkey(issuer.get())) == 1;
  ERR_clear_error();
  return is_signed;
}

}  // namespace shoal::pki

// Stand-ins for certificates, TLS and sealing. They hide nothing, but refuse what the real ones refuse: a certificate
// of another CA, or a record under another key. OpenSSL's are slow, and their sizes would not follow from the seed.
#include "base/id.hpp"
#include "base/text.hpp"
#include "io/net/layered_stream.hpp"
#include "io/net/tls.hpp"
#include "pki/certificate.hpp"
#include "pki/secret.hpp"
#include "simulation/old_release.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {
namespace {

constexpr Duration authority_lifetime = std::chrono::years{20};
constexpr std::size_t seal_tag_size = 16;

// Its text is the fields with commas between them, and a semicolon. Both halves of a key pair are the same word.
struct Certificate {
  pki::Subject subject;
  std::chrono::seconds issued_at;
  std::chrono::seconds lifetime;
  std::string key;
  std::string issuer_key;
};

std::string write_certificate(const pki::Subject& subject, Timestamp now, Duration lifetime, std::string_view key,
                              std::string_view issuer_key) {
  return fmt::format("{},{},{},{},{},{},{};", subject.cluster, subject.role, subject.node, now.time_since_epoch() / 1s,
                     lifetime / 1s, key, issuer_key);
}

// The first, if there are several.
Result<Certificate> parse_certificate(std::string_view text) {
  const auto views = split(cut(text, ';').before, ',');
  if (views.size() != 7) return fail(ErrorKind::invalid, "that is no certificate");
  const std::vector<std::string> fields{views.begin(), views.end()};
  return Certificate{{fields[0], fields[1], fields[2]},
                     std::chrono::seconds{std::stoll(fields[3])},
                     std::chrono::seconds{std::stoll(fields[4])},
                     fields[5],
                     fields[6]};
}

std::vector<std::string> split_certificates(std::string_view text) {
  std::vector<std::string> certificates;
  for (const std::string_view one : split(text, ';')) {
    if (!one.empty()) certificates.push_back(fmt::format("{};", one));
  }
  return certificates;
}

bool is_trusted(const std::string& certificate, const io::TlsOptions& options) {
  const auto has_signed = [&](const std::string& authority) { return pki::is_signed_by(certificate, authority); };
  return options.trusted.empty() || std::ranges::any_of(split_certificates(options.trusted), has_signed);
}

// Each side sends a line with its certificates.
Async<Result<io::Secured>> shake_hands(io::TlsOptions options, io::StreamPtr plain) {
  const auto sent = co_await plain->write(options.certificates + "\n");
  if (!sent) co_return propagate(sent);
  std::string input;
  while (!input.contains('\n')) {
    const auto data = co_await plain->read();
    if (!data || data->empty()) co_return fail(ErrorKind::unavailable, "the TLS handshake was cut short");
    input += *data;
  }
  const auto [line, rest] = cut(input, '\n');
  std::vector<std::string> chain = split_certificates(line);
  if (chain.empty() ? options.requires_certificate : !is_trusted(chain.front(), options))
    co_return fail(ErrorKind::unavailable, "the TLS handshake failed: the certificate is not trusted");
  co_return io::Secured{std::make_unique<io::LayeredStream>(std::move(plain), std::string{*rest}), std::move(chain)};
}

std::string seal_tag(std::string_view key, std::string_view label) {
  const std::hash<std::string_view> hash;
  return fmt::format("{:0{}x}", hash(key) * 31 + hash(label), seal_tag_size);
}

// Every stored record is sealed, so this is where an old release loses the fields that it does not know.
std::string as_this_release_knows(std::string_view plain) {
  return this_host().runs_old_release ? as_old_json(plain) : std::string{plain};
}

}  // namespace
}  // namespace shoal::simulation

namespace shoal {

std::string pki::random_bytes(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += static_cast<char>(simulation::pick(256));
  return bytes;
}

std::string pki::seal(std::string_view key, std::string_view label, std::string_view plain) {
  return simulation::seal_tag(key, label) + simulation::as_this_release_knows(plain);
}

Result<std::string> pki::unseal(std::string_view key, std::string_view label, std::string_view sealed) {
  if (!sealed.starts_with(simulation::seal_tag(key, label)))
    return fail(ErrorKind::unauthorized, "it was sealed with another key");
  return simulation::as_this_release_knows(sealed.substr(simulation::seal_tag_size));
}

Result<pki::KeyPair> pki::generate_key() {
  const std::string key = random_id();
  return KeyPair{key, key};
}

Result<pki::Authority> pki::create_self_signed(const Subject& subject, Timestamp now) {
  const std::string key = random_id();
  return Authority{simulation::write_certificate(subject, now, simulation::authority_lifetime, key, key), key};
}

Result<pki::Authority> pki::create_authority(Timestamp now) { return create_self_signed({.node = "swarm-ca"}, now); }

Result<std::string> pki::issue_certificate(const Authority& authority, const Subject& subject,
                                           std::string_view public_key, Timestamp now, Duration lifetime) {
  return simulation::write_certificate(subject, now, lifetime, public_key, authority.key);
}

Result<pki::CertificateInfo> pki::read_certificate(std::string_view certificate) {
  const auto parsed = simulation::parse_certificate(certificate);
  if (!parsed) return propagate(parsed);
  return CertificateInfo{.subject = parsed->subject,
                         .issued_at = Timestamp{parsed->issued_at},
                         .expires_at = Timestamp{parsed->issued_at + parsed->lifetime},
                         .key_digest = parsed->key,
                         .raw_subject = parsed->subject.node,
                         .raw_public_key = parsed->key};
}

bool pki::is_signed_by(std::string_view certificate, std::string_view ca_certificate) {
  const auto leaf = simulation::parse_certificate(certificate);
  const auto issuer = simulation::parse_certificate(ca_certificate);
  return leaf && issuer && leaf->issuer_key == issuer->key;
}

struct io::TlsContext::Shared {
  TlsOptions options;
};

Result<io::TlsContext> io::TlsContext::create(const TlsOptions& options) {
  return TlsContext{std::make_shared<Shared>(Shared{options})};
}

Async<Result<io::Secured>> io::TlsContext::accept(StreamPtr plain) const {
  return simulation::shake_hands(shared_->options, std::move(plain));
}

Async<Result<io::Secured>> io::TlsContext::connect(StreamPtr plain) const {
  return simulation::shake_hands(shared_->options, std::move(plain));
}

}  // namespace shoal

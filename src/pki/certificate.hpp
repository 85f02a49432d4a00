// The cluster's CA and its nodes' certificates. Keys are ECDSA P-256, and everything travels as PEM.
#pragma once

#include <set>
#include <string>

#include "base/error.hpp"
#include "base/time.hpp"

namespace shoal::pki {

struct KeyPair {
  std::string private_key;
  std::string public_key;
};

[[nodiscard]] Result<KeyPair> generate_key();

struct Authority {
  std::string certificate;
  std::string key;
};

[[nodiscard]] Result<Authority> create_authority(Timestamp now);

// Checks a CA that a user supplies, and returns it in the form that we write.
[[nodiscard]] Result<Authority> adopt_authority(const Authority& supplied, Timestamp now);

// Whom a certificate names: its organisation, unit and common name.
struct Subject {
  std::string cluster;
  std::string role;
  std::string node;
  std::set<std::string>
      hosts;  // The addresses and DNS names that it is issued for. `read_certificate` leaves them out.

  bool operator==(const Subject&) const = default;
};

// A certificate for both ends of a TLS connection. It is dated back a little, for clocks that disagree.
[[nodiscard]] Result<std::string> issue_certificate(const Authority& authority, const Subject& subject,
                                                    std::string_view public_key, Timestamp now, Duration lifetime);

// A new key with a self-signed certificate that cannot sign others. Peers trust it by pinning it.
[[nodiscard]] Result<Authority> create_self_signed(const Subject& subject, Timestamp now);

struct CertificateInfo {
  Subject subject;
  Timestamp issued_at;
  Timestamp expires_at;
  std::string key_digest;      // Identifies the key, in base 36.
  std::string raw_subject;     // DER
  std::string raw_public_key;  // DER
};

// Reads a certificate without trusting it.
[[nodiscard]] Result<CertificateInfo> read_certificate(std::string_view certificate);

bool is_signed_by(std::string_view certificate, std::string_view ca_certificate);

}  // namespace shoal::pki

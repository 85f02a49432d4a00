#include "network/relay/identity.hpp"

#include "base/versioned.hpp"
#include "io/async/loop.hpp"
#include "io/os/file.hpp"

namespace shoal::network {
namespace {

constexpr int identity_format = 1;

struct IdentityFile : pki::Authority {
  static Fields<IdentityFile> fields() {
    return {field<&IdentityFile::certificate>("Certificate"), field<&IdentityFile::key>("Key")};
  }
};

std::string path_in(const Dirs& dirs) { return dirs.data + "/relay-key.json"; }

pki::Subject subject_for(const NodeId& node) { return {.role = "relay", .node = to_string(node)}; }

}  // namespace

Result<pki::Authority> load_or_create_relay_identity(const Dirs& dirs, const NodeId& self) {
  const auto saved = decode_versioned<IdentityFile>(io::read_secret_file(path_in(dirs)).value_or(""), identity_format);
  if (failed_with(saved, ErrorKind::unsupported)) return propagate(saved, path_in(dirs));
  if (saved && is_relay_certificate_of(self, saved->certificate)) return pki::Authority{saved->certificate, saved->key};
  auto made = pki::create_self_signed(subject_for(self), io::wall_time());
  if (!made) return made;
  const auto written = io::replace_secret_file(path_in(dirs), encode_versioned(IdentityFile{*made}, identity_format));
  if (!written) return propagate(written);
  return made;
}

Result<> remove_relay_identity(const Dirs& dirs) { return io::remove_all(path_in(dirs)); }

bool is_relay_certificate_of(const NodeId& node, std::string_view certificate) {
  constexpr std::string_view last_line = "-----END CERTIFICATE-----\n";
  if (certificate.rfind("-----BEGIN") != 0 || !certificate.ends_with(last_line)) return false;
  const auto facts = pki::read_certificate(certificate);
  return facts && facts->subject == subject_for(node);
}

}  // namespace shoal::network

// The certificate that a node shows on its trunks. It makes it itself, and the leader passes it round. The calls block.
#pragma once

#include "network/data_plane.hpp"
#include "pki/certificate.hpp"

namespace shoal::network {

// The saved one, or a new one if that is missing, spoilt or another node's.
[[nodiscard]] Result<pki::Authority> provide_relay_identity(const Dirs& dirs, const NodeId& self);
[[nodiscard]] Result<> remove_relay_identity(const Dirs& dirs);

// Whether it is one certificate, and names that node. A worker may send anything.
bool is_relay_certificate_of(const NodeId& node, std::string_view certificate);

}  // namespace shoal::network

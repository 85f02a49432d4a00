// The self-signed certificate that a node presents on relay tunnels. The leader distributes it. The calls block.
#pragma once

#include "network/data_plane.hpp"
#include "pki/certificate.hpp"

namespace shoal::network {

// Creates a new identity if the saved one is missing, corrupt or another node's.
[[nodiscard]] Result<pki::Authority> load_or_create_relay_identity(const Dirs& dirs, const NodeId& self);
[[nodiscard]] Result<> remove_relay_identity(const Dirs& dirs);

// Whether the text is exactly one certificate that names this node. It comes from a worker, and is not trusted.
bool is_relay_certificate_of(const NodeId& node, std::string_view certificate);

}  // namespace shoal::network

// The calls that a manager makes to a node to copy or remove one of its volumes. See engine/volume_transfer.hpp.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

HandlerResult examine_node_volume(RequestContext& call);
HandlerResult send_node_volume(RequestContext& call);
HandlerResult digest_node_volume(RequestContext& call);
HandlerResult prepare_node_volume(RequestContext& call);
HandlerResult receive_node_volume(RequestContext& call);
HandlerResult install_node_volume(RequestContext& call);
HandlerResult remove_node_volume(RequestContext& call);

// The path of such a call. `action` is empty, or such as "/archive".
std::string node_volume_path(std::string_view volume, std::string_view action = {});

}  // namespace shoal::api

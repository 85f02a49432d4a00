// `shoal volume move` and `shoal volume rm`.
//
// The manager that takes a move has the leader stop the slots, relays the data from one node to the other, compares
// their digests, and has the leader start the slots on the new node. model/objects/volume_move.hpp has the leader's
// part.
#pragma once

#include "api/request_context.hpp"

namespace shoal::api {

// Once the slots are being stopped, the reply is a stream of MoveProgress lines. If the client leaves, the move is
// cancelled.
HandlerResult move_volume(RequestContext& call);

HandlerResult remove_volume_copy(RequestContext& call);

}  // namespace shoal::api

// The engine's calls that Shoal edits or checks on their way: they name networks, its socket or cluster volumes.
#pragma once

#include "api/call.hpp"

namespace shoal::api {

Handled list_containers(Call& call);
Handled inspect_container(Call& call);
Handled create_container(Call& call);
Handled connect_container(Call& call);
Handled disconnect_container(Call& call);

Handled create_volume(Call& call);
Handled update_volume(Call& call);

}  // namespace shoal::api

// Tells whether the store has been replaced by an older copy of itself.
//
// Revisions cannot show that for long, because the copy counts through the same numbers again. So each leader begins a
// term with a random ID, the store lists the latest terms, and each view names the term in which it was made. A view
// belongs to the store's history if its term is listed, and had not ended before the view's revision.
#pragma once

#include "model/state/snapshot.hpp"
#include "model/view/topology.hpp"
#include "plan/context.hpp"

namespace shoal::plan {

Batch begin_term(const Snapshot& snapshot, const Context& context);

// Whether a node that has acted on this view has seen writes that the store lacks. False for an earlier epoch, whose
// writes a recovery gave up on purpose, and where it cannot be told: for another cluster, for a view that names no
// term, and for one from before the oldest listed term.
bool has_lost_writes_of(const Snapshot& snapshot, const ViewVersion& seen);

// Records that the store is an older copy. Only a recovery clears that.
Batch mark_rolled_back(const Snapshot& snapshot);

}  // namespace shoal::plan

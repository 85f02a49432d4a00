// The limits on the parts of a service's spec that grow when it is used: its templates, its secrets and configs, and
// the texts that are copied into every task, view or event.
#pragma once

#include "base/error.hpp"
#include "model/objects/service.hpp"
#include "model/state/batch.hpp"

namespace shoal {

// Also reports a mistake in a template. This is apart from `validate`, because a stored spec that is past these limits
// must still scale.
[[nodiscard]] Result<> check_spec_sizes(const ServiceSpec& spec, const Table<Blob>& blobs);

}  // namespace shoal

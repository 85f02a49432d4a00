// `shoal volume`.
#pragma once

#include "base/error.hpp"
#include "io/async/async.hpp"

namespace shoal::app {

Async<Result<>> list_volumes(std::string socket, bool json);
// `target` is SERVICE or SERVICE.SLOT.
Async<Result<>> release_volumes(std::string socket, std::string target);

}  // namespace shoal::app

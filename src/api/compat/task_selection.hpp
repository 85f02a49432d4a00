// Which tasks a client gets to see. The docker CLI's wait loops end only if some are left out.
#pragma once

#include "api/compat/client_quirks.hpp"
#include "base/error.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::api {

// The tasks that pass the `filters` parameter of `GET /tasks`.
[[nodiscard]] Result<std::vector<Ptr<Task>>> select_tasks(const Snapshot& snapshot, std::string_view filters_text,
                                                          const ClientQuirks& quirks);

// Finds only a task that a list would show.
[[nodiscard]] Result<const Task*> look_up_shown_task(const Snapshot& snapshot, std::string_view reference);

}  // namespace shoal::api

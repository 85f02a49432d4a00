// The reply to `GET /tasks`.
#pragma once

#include "api/render/json_list.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::api {

// The list shows the tasks as they are in `snapshot` now, whatever happens to it afterwards.
JsonList render_task_list(const Snapshot& snapshot, std::vector<Ptr<Task>> tasks, bool shows_values);

}  // namespace shoal::api

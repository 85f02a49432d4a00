// The label by which the agent recognises its containers after a crash. It recognises its networks by their names.
#pragma once

#include "base/json.hpp"
#include "model/objects/object.hpp"

namespace shoal::agent {

inline constexpr const char* task_label = "shoal.task";

// The task that a container belongs to. The label alone would not do: `docker commit` copies it into an image, and
// from there into containers that are somebody else's.
inline std::optional<TaskId> task_of_container(std::string_view name, const Json& labels) {
  const std::string& id = labels[task_label].string();
  if (id.empty() || !name.ends_with("." + id)) return std::nullopt;
  return TaskId{id};
}

}  // namespace shoal::agent

// Which of a task's mounts keep data for the slot's next task, and where that data lives.
#pragma once

#include "model/objects/node.hpp"
#include "model/objects/task.hpp"

namespace shoal {

// A writable named volume whose content the slot's next task will have too, which rules out a tmpfs volume.
bool is_lasting_volume(const Mount& mount);
// A writable bind mount that the slot's next task will have too.
bool is_lasting_bind(const Mount& mount);
// A lasting volume whose spec does not make it shared storage. The engine may know better; see `is_local_on`.
bool is_local_volume(const Mount& mount);

// False if the node's engine has a volume of that name which is shared storage.
bool is_local_on(const Node& node, std::string_view volume);

// The sources of the mounts that pass `select`, as the spec has them, sorted.
std::vector<std::string> mount_sources(const ContainerSpec& container, bool (*select)(const Mount&));
// The same, as they would be if the task ran on that node.
std::vector<std::string> mount_sources_on(const Node& node, const Task& task, const TaskTemplate& task_template,
                                          bool (*select)(const Mount&));

// The lasting volumes that the task would have on that node, and that no other node can see.
std::vector<std::string> local_volumes_on(const Node& node, const Task& task, const TaskTemplate& task_template);

}  // namespace shoal

// Labels that Swarm sets and that tools read. Shoal sets the same.
#pragma once

namespace shoal {

// On a task's container, and in the details of its log lines.
inline constexpr const char* swarm_task_id_label = "com.docker.swarm.task.id";
inline constexpr const char* swarm_node_id_label = "com.docker.swarm.node.id";
inline constexpr const char* swarm_service_id_label = "com.docker.swarm.service.id";

// On a network that stands for one that every engine has, such as `host`.
inline constexpr const char* swarm_predefined_label = "com.docker.swarm.predefined";

}  // namespace shoal

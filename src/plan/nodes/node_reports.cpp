#include "plan/nodes/node_reports.hpp"

#include <limits>

#include "model/validate/name.hpp"
#include "plan/decision.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t max_text_bytes = 4096;
constexpr std::size_t max_exposed_ports = 64;
constexpr std::size_t max_container_id_bytes = 64;

// Cuts between UTF-8 characters.
void shorten(std::string& text) {
  if (text.size() <= max_text_bytes) return;
  std::size_t size = max_text_bytes;
  while (size > 0 && (static_cast<unsigned char>(text[size]) & 0xC0U) == 0x80U) --size;
  text.resize(size);
}

bool is_valid_report(const Task& task, const TaskStatus& status) {
  // The ID becomes a DNS name on other nodes.
  const std::string_view id = status.container ? std::string_view{status.container->container_id} : "";
  return occupies_node(task) && status.state >= task.status.state && status.state <= TaskState::rejected &&
         id.size() <= max_container_id_bytes && consists_of(id, "-");
}

Task with_status(Task task, TaskStatus status) {
  shorten(status.message);
  shorten(status.error);
  if (!status.container) status.container = task.status.container;
  if (status.exposed_ports.empty()) status.exposed_ports = task.status.exposed_ports;
  status.exposed_ports.resize(std::min(status.exposed_ports.size(), max_exposed_ports));
  for (PortConfig& port : status.exposed_ports) port = {.protocol = port.protocol, .target = port.target};
  // A node does not know why the planner holds a task back, so its silence leaves that reason standing.
  task.blocked = task.blocked && status.error.empty() && !is_terminal(status.state);
  if (task.blocked) status.error = task.status.error;
  status.timestamp = task.status.timestamp;
  task.status = std::move(status);
  return task;
}

}  // namespace

Result<Batch> admit_node(const Snapshot& snapshot, Node node, const Context& context) {
  if (snapshot.find(node.id) != nullptr) return fail(ErrorKind::conflict, "node {} has joined already", node.id);
  std::set<NodeNumber> numbers;
  for (const auto& [id, other] : snapshot.all<Node>()) numbers.insert(other->number);
  if (numbers.size() + 1 >= std::numeric_limits<NodeNumber>::max()) {
    return fail(ErrorKind::unavailable, "the cluster has {} nodes, which is the limit; remove some", numbers.size());
  }
  node.number = 1;
  while (numbers.contains(node.number)) ++node.number;
  node.meta = new_meta(snapshot, context);
  node.status.state = NodeState::unknown;
  node.state_since = context.now;
  Batch batch;
  batch.put(std::move(node));
  return batch;
}

Batch record_statuses(const Snapshot& snapshot, const NodeId& node, const std::map<TaskId, TaskStatus>& statuses,
                      const Context& context) {
  Batch batch;
  for (const auto& [id, status] : statuses) {
    const Task* known = find_in(snapshot.tasks_on(node), id);
    if (known == nullptr || !is_valid_report(*known, status)) continue;
    Task task = with_status(*known, status);
    if (task.status == known->status) continue;
    task.status.timestamp = context.now;
    if (is_terminal(status.state)) set_reason(task, TaskReason::none, context.now);
    if (status.state == TaskState::running && !task.running_since) task.running_since = context.now;
    put_edited(batch, std::move(task), snapshot, context);
  }
  return batch;
}

Batch record_node(const Snapshot& snapshot, Node node, const Context& context) {
  Batch batch;
  const Node* known = snapshot.find(node.id);
  if (known == nullptr) return batch;
  node.meta = known->meta;
  node.state_since = node.status.state == known->status.state ? known->state_since : context.now;
  if (node == *known) return batch;
  node.meta.updated_at = context.now;
  batch.put(std::move(node));
  return batch;
}

}  // namespace shoal::plan

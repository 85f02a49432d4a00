// The cluster's objects in Docker's wire form. Fields are named one by one, so that what is only stored (registry
// credentials, the CA's key, a secret's data) cannot reach a client. Stored timestamps are shown as wall time.
#pragma once

#include "base/json.hpp"
#include "model/membership.hpp"
#include "model/reports/status.hpp"

namespace shoal::api {

// The node's engine labels, plus `shoal.version` if the node has announced its release. The version is shown as a label
// because the docker CLI drops any field that it does not know. The label is not stored, so constraints do not see it.
Labels shown_engine_labels(const Node& node);

void render_service(JsonWriter& out, const Service& service, const ClockOffsets& offsets,
                    const std::optional<ServiceStatus>& status = {});
void render_node(JsonWriter& out, const Node& node, const ClockOffsets& offsets);
void render_blob(JsonWriter& out, const Blob& blob, const ClockOffsets& offsets);

enum class Tokens { hidden, shown };
void render_cluster(JsonWriter& out, const Cluster& cluster, Tokens tokens);

// The `Swarm` member of `/info`. Only a manager has a snapshot.
void render_swarm_info(JsonWriter& out, const LocalStatus& status, const Snapshot* snapshot);

// Renders tasks, and caches the JSON of the specs and networks that they share. It must not be used after the snapshot
// has changed.
class TaskRenderer {
 public:
  TaskRenderer(const Snapshot& snapshot, bool shows_values) : snapshot_(snapshot), shows_values_(shows_values) {}
  void render(JsonWriter& out, const Task& task);

 private:
  const std::string& spec_text(const TaskTemplate& task_template);
  const std::string& network_text(const NetworkId& id);
  void render_attachments(JsonWriter& out, const Task& task, const TaskTemplate& task_template);

  const Snapshot& snapshot_;
  bool shows_values_;  // As in model/access/visibility.hpp.
  std::map<TaskTemplateId, std::string> specs_;
  std::map<NetworkId, std::string> networks_;
};

}  // namespace shoal::api

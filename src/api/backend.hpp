// The interfaces through which the API reaches the rest of the daemon. app/node implements them.
#pragma once

#include <functional>

#include "io/net/stream.hpp"
#include "model/command.hpp"
#include "model/conntrack_usage.hpp"
#include "model/finding.hpp"
#include "model/membership.hpp"
#include "model/reports/drain_preview.hpp"
#include "model/reports/rollout.hpp"
#include "model/state/snapshot.hpp"
#include "model/swarm_import.hpp"
#include "model/view/topology.hpp"

namespace shoal::api {

// Changes which cluster this node is in. The calls run one at a time, and each runs to its end even if its caller is
// cancelled.
class Membership {
 public:
  virtual ~Membership() = default;

  virtual Async<Result<NodeId>> init(InitRequest request) = 0;
  virtual Async<Result<>> join(JoinRequest request) = 0;
  virtual Async<Result<>> leave(bool force) = 0;
  virtual Async<Result<>> unlock(std::string key) = 0;
  virtual Async<Result<NodeId>> restore(RestoreRequest request) = 0;
};

// How the rest of the daemon calls the API.
struct ClusterHooks {
  std::function<void(const Diff&)> on_change = [](const Diff& /*diff*/) {
  };  // Straight after every change to the snapshot.
  std::function<void(Duration)> on_commit = [](Duration /*took*/) {};  // On the leader only.
  // Takes a client's connection that has come over the cluster's own port, and has been authenticated there.
  std::function<void(Actor, io::StreamPtr)> serve = [](const Actor& /*actor*/, io::StreamPtr /*connection*/) {};
};

// Reads and changes the cluster's state. On any node but a manager, the calls that need it fail with Docker's 503 and
// wording.
class ClusterApi {
 public:
  virtual ~ClusterApi() = default;

  // Makes the next read linearizable. On one of several managers, it finishes once `snapshot` shows every write that
  // any of them has acknowledged, or fails for lack of a quorum. On any other node it does nothing.
  virtual Async<Result<>> catch_up() = 0;

  // The durably stored state. The pointer is valid until the caller next suspends.
  [[nodiscard]] virtual Result<const Snapshot*> snapshot() const = 0;

  // The content of the file that `Membership::restore` takes.
  [[nodiscard]] virtual Result<std::string> backup() const = 0;

  // Finishes once the command's writes are durable and show in `snapshot`.
  virtual Async<Result<CommandResult>> submit(Submission submission) = 0;

  // The certificate for a new grant. It fills in the grant's key and issuer, and stores nothing.
  [[nodiscard]] virtual Result<std::string> certify(Grant& grant, std::string_view public_key) const = 0;

  // What the scheduler would do with the tasks of a node of the snapshot.
  virtual std::vector<DrainedTask> preview_drain(const Snapshot& snapshot, const Node& node) const = 0;

  // What a DeployStack or a RollBackStack would do.
  [[nodiscard]] virtual Result<StackPlan> preview_stack(const Snapshot& snapshot,
                                                        const Submission& submission) const = 0;
  virtual RebalancePreview preview_rebalance(const Snapshot& snapshot, const Service& service) const = 0;
  virtual Rollout rollout_of(const Snapshot& snapshot, const Service& service) const = 0;

  // The body of the engine's `GET /containers/{id}/logs?<query>` for a task, from whichever node has it. Fails within
  // seconds if that node does not answer, naming it. The stream's reader sets the pace.
  virtual Async<Result<io::StreamPtr>> open_logs(TaskId task, std::string query) = 0;

  // A connection to any node's API, with an admin's rights. It fails within seconds if that node does not answer.
  virtual Async<Result<io::StreamPtr>> connect_node(NodeId node) = 0;

  virtual void set_hooks(ClusterHooks hooks) = 0;
};

// What any node can do, whether it is a manager, a worker, or in no cluster.
class LocalNode {
 public:
  virtual ~LocalNode() = default;

  // Empty on a node in no cluster.
  virtual NodeId id() const = 0;
  virtual LocalStatus status() const = 0;
  // Null on a node in no cluster.
  virtual Ptr<Topology> topology() const = 0;

  // Leases an address for a plain container that is about to join an attachable network. Fails as `not_found` if the
  // cluster has no such network.
  virtual Async<Result<LeasedAttachment>> lease_attachment(AttachRequest request) = 0;
  // Waits, briefly, until the cluster knows of the latest changes to this node's attached containers.
  virtual Async<> until_attachments_reported() = 0;

  // The ports that each task's container exposes, by the container's ID.
  virtual std::map<std::string, std::vector<PortConfig>> exposed_ports() const = 0;
  // Returns whether the container is that of a running task. If so, the task counts as failed once it has stopped, so
  // that it is replaced whatever its exit code. Fails for a task that nothing would replace.
  [[nodiscard]] virtual Result<bool> note_restart(const std::string& container) = 0;

  // On a worker: a connection to a manager's API, with the rights of a task that has shoal.api=read.
  virtual Async<Result<io::StreamPtr>> read_cluster() = 0;

  // Queues an entry for the audit trail. A node in no cluster has none.
  virtual void record(AuditEntry entry) = 0;
  // Finishes once the queued entries are stored, however long that takes.
  virtual Async<> until_recorded() = 0;

  virtual std::optional<ConntrackUsage> conntrack_usage() const = 0;

  // For `shoal doctor`. It covers the whole cluster on a manager, and only this node on any other.
  virtual Async<Diagnosis> diagnose() = 0;
};

// Moves the Swarm that the engine is in to Shoal, and back.
class SwarmImport {
 public:
  virtual ~SwarmImport() = default;

  // A move or an undo goes on in the background, and `progress` follows it.
  virtual Async<Result<ImportReport>> run(ImportRequest request) = 0;
  virtual ImportProgress progress() const = 0;

  // Whether the engine's own Swarm mode is to answer the swarm calls.
  virtual bool is_swarm_in_charge() const = 0;
  // Whether this node is between Swarm and Shoal, so that an edit could be lost.
  virtual bool is_under_way() const = 0;
  // What to do next, as "state; remedy". Empty if there is no Swarm to move, or it has moved.
  virtual std::string advice() const = 0;
};

struct Backend {
  Membership& membership;
  ClusterApi& cluster;
  LocalNode& local_node;
  SwarmImport& swarm_import;
};

}  // namespace shoal::api

// How the API reaches the cluster. The daemon implements this.
#pragma once

#include <functional>

#include "io/net/stream.hpp"
#include "model/command.hpp"
#include "model/finding.hpp"
#include "model/membership.hpp"
#include "model/state/snapshot.hpp"
#include "model/view/topology.hpp"

namespace shoal::api {

class Backend {
 public:
  virtual ~Backend() = default;

  virtual LocalStatus status() const = 0;
  // Null on a node in no cluster.
  virtual Ptr<Topology> topology() const = 0;

  // Each of these goes on to its end even if the caller is cancelled.
  virtual Async<Result<NodeId>> init(InitRequest request) = 0;
  virtual Async<Result<>> join(JoinRequest request) = 0;
  virtual Async<Result<>> leave(bool force) = 0;
  virtual Async<Result<>> unlock(std::string key) = 0;
  virtual Async<Result<NodeId>> restore(RestoreRequest request) = 0;

  // On one of several managers, finishes once `snapshot` shows all that any of them has acknowledged, or fails for
  // lack of a quorum. On any other node it does nothing.
  virtual Async<Result<>> catch_up() = 0;

  // For a container that is about to join an attachable network. Fails as `not_found` if the cluster has no such one.
  virtual Async<Result<LeasedAttachment>> lease_attachment(AttachRequest request) = 0;
  // Waits, briefly, until the cluster knows what has just been done to this node's guests.
  virtual Async<> until_attachments_reported() = 0;

  // For `shoal doctor`: of the whole cluster on a manager, and of this node on any other.
  virtual Async<Diagnosis> diagnose() = 0;

  // The calls below fail on any node but a manager, with Docker's 503 and wording.

  // What is durably stored. The pointer lasts only until the caller next waits.
  [[nodiscard]] virtual Result<const Snapshot*> snapshot() const = 0;

  // The content of the file that `restore` takes.
  [[nodiscard]] virtual Result<std::string> backup() const = 0;

  // Finishes once the edit is durable and shows in `snapshot`.
  virtual Async<Result<CommandResult>> submit(Command command) = 0;

  // The body of the engine's `GET /containers/{id}/logs?<query>` for a task, from whichever node has it. Fails within
  // seconds if that node does not answer, naming it. The stream's reader sets the pace.
  virtual Async<Result<io::StreamPtr>> open_logs(TaskId task, std::string query) = 0;

  // Sets the one function that hears of every change to `snapshot`, straight after it.
  virtual void on_change(std::function<void(const Diff&)> listener) = 0;
};

}  // namespace shoal::api

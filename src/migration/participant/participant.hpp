// One node's part in an import: its enrolment, its connections to the Swarm's managers, and the steps of steps.hpp.
//
// A step runs to its end even if its caller goes away. Its phase is saved before it does what a later step must take
// back, and the step is then safe to repeat from any point.
#pragma once

#include "agent/agent.hpp"
#include "migration/engine/containers.hpp"
#include "migration/journal.hpp"
#include "migration/membership.hpp"
#include "migration/participant/enrolment.hpp"

namespace shoal::migration {

// The parts of the daemon that an import uses. They must outlive it.
struct Dependencies {
  Membership& membership;
  engine::Client& engine;
  network::DataPlane& data_plane;
  agent::Agent& agent;
  engine::SocketRedirect redirect;
  std::string dir;  // For its own files.
};

class Participant {
 public:
  explicit Participant(Dependencies dependencies);

  // Goes on from what an earlier daemon has saved.
  [[nodiscard]] Result<> resume();
  const Enrolment& enrolment() const { return *journal_; }

  // Once the node has taken a step, this only replaces the commands.
  Async<Result<>> enrol(EngineCommands commands);
  // Erases the enrolment. After a move, that includes Swarm's directory, and so the way back.
  Async<Result<>> forget();

  // Waits for the step, but for a few seconds only. Nothing if it has not ended by then.
  Async<Result<std::optional<Reply>>> take(NodeId caller, Step step, Order order);

 private:
  using ContainerAction = std::function<Async<Result<>>(Container)>;
  struct Run {
    Step step;
    std::optional<Result<Reply>> outcome;
  };

  // In participant.cpp.
  void connect_to_managers();
  [[nodiscard]] Result<> check_may_order(const NodeId& caller, Step step) const;
  std::shared_ptr<Run> begin(NodeId caller, Step step, Order order);
  Async<> run(std::shared_ptr<Run> run, NodeId caller, Order order);
  Async<Result<>> dispatch(Step step, NodeId caller, Order order);
  Async<Result<>> enter(Phase phase);
  Async<Result<>> for_each(Containers containers, ContainerAction action, bool must_succeed);
  Async<Result<>> remove_tasks_except(std::set<TaskId> spared);
  Containers kept_tasks() const;
  EngineProcess engine_process() { return {parts_.engine, worker_, journal_->engine}; }
  SwarmDirectory directory() const { return SwarmDirectory{journal_->engine.root}; }

  // In move_steps.cpp.
  Async<Result<>> survey();
  Async<Result<>> prepare(NodeId coordinator, Order order);
  Async<Result<>> until_paths_are_found() const;
  Async<Result<>> swap();
  Async<Result<>> commit();
  Async<Result<>> detach_from_swarm();
  Async<Result<>> stop_swarm();
  Async<Result<>> join();
  Async<Result<>> confirm();

  // In undo_steps.cpp.
  Async<Result<>> release();
  [[nodiscard]] Result<> check_can_undo() const;
  Async<Result<>> leave();
  Async<Result<Reply>> preview_undo();
  Async<Result<>> note_plain_containers();
  Async<Result<>> restore();
  Async<Result<>> unlock(std::string key);
  Async<Result<>> start_plain_containers();

  Dependencies parts_;
  io::Worker worker_;
  Journal<Enrolment> journal_;
  Reply reply_;  // What the step that is running has to say.
  std::shared_ptr<Run> latest_run_;
  io::Semaphore step_lock_{1};
  io::Condition run_ended_;
  io::JobGroup runs_;
  std::vector<io::Job> manager_links_;
};

}  // namespace shoal::migration

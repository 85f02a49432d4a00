// Leads an import from one of the Swarm's managers: has every node take each step, and remembers how far it has come.
//
// A move has two halves. While it is `preparing`, no task has noticed anything, and any failure takes it back. Once it
// is `moving`, each step is tried again until it succeeds, or an undo begins. A restarted daemon goes on in the same
// way by itself.
#pragma once

#include "migration/channel/node_links.hpp"
#include "migration/coordinator/swarm_client.hpp"
#include "migration/participant/participant.hpp"
#include "swarm/conversion/convert.hpp"

namespace shoal::migration {

// The names are stored, so they must not change. The last three are those of an undo.
enum class Stage { idle, preparing, moving, leaving, placing, resuming };
constexpr auto names(Stage /*stage*/) {
  return std::array{"idle", "preparing", "moving", "leaving", "placing", "resuming"};
}

// In import/coordination.json.
struct Coordination {
  Stage stage = Stage::idle;
  swarm::Inventory checked;  // What the last check found, if it passed.
  swarm::WayBack way_back;

  static Fields<Coordination> fields();
};

class Coordinator {
 public:
  Coordinator(Dependencies dependencies, Participant& participant);

  // Both take the participant's enrolment as it is now. `listen` does nothing on a worker.
  [[nodiscard]] Result<> resume();
  [[nodiscard]] Result<> listen();
  [[nodiscard]] Result<> forget();

  Async<Result<ImportReport>> check();
  Async<Result<ImportReport>> go();
  Async<Result<ImportReport>> undo(std::string unlock_key, bool is_preview);

  const ImportProgress& progress() const { return progress_; }
  Stage stage() const { return journal_->stage; }
  bool has_checked() const { return !journal_->checked.empty(); }

 private:
  using Replies = std::map<NodeId, Result<Reply>>;
  using Orders = std::map<NodeId, Order>;
  struct Examination {
    swarm::Conversion conversion;
    swarm::NodeSurveys surveys;
    swarm::Inventory inventory;
  };

  // In coordinator.cpp.
  [[nodiscard]] Result<> check_is_manager() const;
  void start(Async<Result<>> work);
  Async<> run(Async<Result<>> work);
  void say(std::string line);
  Async<Result<>> enter(Stage stage);
  Async<Result<>> keep_trying(std::function<Async<Result<>>()> attempt);
  Async<Result<>> keep_ordering(Step step);
  Async<> call(NodeId node, Step step, Order order, Replies& replies);
  Async<Replies> call_all(Step step, Orders orders);
  Async<Result<>> order_all(Step step, Orders orders);
  Orders to_each_node() const;
  Availabilities original_availabilities() const;
  Availabilities all_paused() const;

  // In move.cpp.
  Async<Result<Examination>> examine(std::optional<swarm::NodeSurveys> surveys);
  Async<Result<Examination>> examine_as_checked(std::optional<swarm::NodeSurveys> surveys);
  Async<Result<>> move();
  Async<Result<>> pause_swarm();
  Async<Result<>> prepare_nodes();
  Async<Result<>> roll_back();
  Async<Result<>> release_nodes();
  Async<Result<>> finish_move();
  Async<> report_late_changes();
  Async<Result<>> until_managers_have_joined();

  // In undo.cpp.
  Async<Result<ImportReport>> plan_undo(swarm::WayBack& way_back, std::string& unlock_key);
  Async<Result<>> keep_returning_nodes(swarm::WayBack& way_back, std::vector<std::string>& losses);
  Async<Result<>> return_to_swarm(Coordination coordination, std::string unlock_key);
  Async<Result<>> until_swarm_is_up(std::string unlock_key);
  Async<Result<>> place_slots();
  Async<Result<>> stop_stateful_services();
  Async<Result<bool>> place_slot(ServiceId service, std::size_t count, NodeId node);

  Dependencies parts_;
  Participant& participant_;
  SwarmClient swarm_{parts_.engine};
  io::Worker worker_;
  Journal<Coordination> journal_;
  std::unique_ptr<NodeLinks> links_;
  ImportProgress progress_;
  std::optional<swarm::NodeSurveys> surveys_;  // Those on which this daemon's move is based.
  bool is_rolling_back_ = false;
  io::Job job_;
};

}  // namespace shoal::migration

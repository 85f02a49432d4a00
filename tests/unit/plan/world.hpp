// A cluster in memory: the real commands and planner, with a made-up clock and stand-ins for the agents.
//
// An agent moves each of its tasks one state at a time. The image "bad" is rejected, "crash" fails to start, and
// "slow" never gets healthy.
#pragma once

#include <gtest/gtest.h>

#include "model/view/view.hpp"
#include "plan/commands/execute.hpp"
#include "plan/planner.hpp"

namespace shoal::plan {

using Tasks = std::vector<Task>;
using Strings = std::vector<std::string>;

// A service of the image "app", with these JSON members added to it, its task template and its container.
ServiceSpec spec_of(std::string name, std::string_view service = "", std::string_view task = "",
                    std::string_view container = "");
ServiceSpec with_labels(ServiceSpec spec, const Labels& labels);
NetworkSpec network_of(std::string name, std::string_view members = "");
std::string replicas(int count);
inline constexpr std::string_view job_mode = R"("Mode":{"ReplicatedJob":{}})";
inline constexpr std::string_view no_restarts = R"("RestartPolicy":{"Condition":"none"})";

class World {
 public:
  // The nodes' IDs and host names are n1, n2 and so on. n1 is the manager.
  explicit World(int nodes = 3, Cluster cluster = {});
  World(const World&) = delete;

  // Each of these runs the agents and the planner until they settle, without any time passing.
  Result<CommandResult> attempt(const Command& command);
  std::string run(const Command& command);
  // Empty if the command succeeds.
  std::string refusal(const Command& command);
  void create(const ServiceSpec& spec) { run(CreateService{spec}); }
  void update(const std::string& name, const std::function<void(ServiceSpec&)>& edit);
  void set_image(const std::string& name, const std::string& image);
  void add_node();
  void edit_node(const std::string& id, const std::function<void(Node&)>& edit);
  void set_state(const std::string& id, NodeState value);
  void set_availability(const std::string& id, Availability value);
  void report(const Task& task, TaskState reached);
  void settle();

  void wait(Duration duration);
  void apply(const Batch& batch);
  // Reads the state back from its stored form, and gives it to a new planner.
  void restart_manager();
  // Leaves each task as Shoal 0.1.0 stores it: with the text of its hold, but no reason.
  void forget_reasons();

  const Service& service(const std::string& name) const;
  std::string update_state(const std::string& name) const;
  // By slot, then oldest first. Each has the error text that clients see.
  Tasks tasks(const std::string& name) const;
  Tasks live(const std::string& name) const;
  Tasks running(const std::string& name) const;
  // The images of the running tasks.
  Strings images(const std::string& name) const;
  std::map<std::string, int> spread(const std::string& name) const;

  Snapshot state;
  Planner planner;
  Context context;
  std::set<std::string> silent;                // Nodes whose agent does nothing.
  std::set<std::string> without_images;        // Nodes that reject every task that they have not prepared yet.
  std::function<void(const Diff&)> on_change;  // Called after every batch.

 private:
  void plan();
  bool play_agents();

  int minted_ = 0;
  int nodes_ = 0;
};

}  // namespace shoal::plan

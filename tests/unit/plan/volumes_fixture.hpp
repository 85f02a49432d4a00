// A small cluster for the tests of volumes, with the mounts that they use.
#pragma once

#include <gmock/gmock.h>

#include "base/codec.hpp"
#include "model/volumes/volume_listing.hpp"
#include "plan/doctor/volume_findings.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/nodes/node_reports.hpp"
#include "plan/nodes/volume_reports.hpp"
#include "plan/scheduler/volume_affinity.hpp"
#include "plan/world.hpp"

namespace shoal::plan {

using testing::HasSubstr;
using Counts = std::map<std::string, int>;

inline constexpr std::string_view local_mount = R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data"}])";
inline constexpr std::string_view reader_mount =
    R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data","ReadOnly":true}])";
inline constexpr std::string_view global_mode = R"("Mode":{"Global":{}})";
inline constexpr std::string_view per_slot_mount =
    R"("Mounts":[{"Type":"volume","Source":"data-{{.Task.Slot}}","Target":"/data"}])";
inline constexpr std::string_view nfs_mount = R"("Mounts":[{"Type":"volume","Source":"data","Target":"/data",
    "VolumeOptions":{"DriverConfig":{"Options":{"type":"nfs"}}}}])";
inline constexpr std::string_view bind_mount = R"("Mounts":[{"Type":"bind","Source":"/srv","Target":"/data"}])";

inline std::string failover(std::string_view value) {
  return fmt::format(R"("Labels":{{"shoal.failover":"{}"}})", value);
}
inline std::string pinned_to(std::string_view node) {
  return fmt::format(R"("Placement":{{"Constraints":["node.id=={}"]}})", node);
}

struct Volumes : testing::Test {
  World world{1};

  // The one replica of db runs on n1, where a crowd makes the scheduler prefer n2.
  void deploy(std::string_view service = "", std::string_view task = "", std::string_view mount = local_mount) {
    world.create(spec_of("db", service, task, mount));
    crowd();
  }
  void crowd() {
    world.create(spec_of("crowd", replicas(3)));
    world.add_node();
  }
  void report(const char* node, const Strings& names, const Strings& removed = {}) {
    VolumeReport volumes{.removed = removed};
    for (const std::string& name : names) volumes.present.push_back({name, "local"});
    world.apply(record_volumes(world.state, {node}, volumes, world.context));
    world.settle();
  }
  // Workers can be removed, and n1 is the manager.
  void deploy_on_worker() {
    world.add_node();
    world.set_availability("n1", Availability::pause);
    world.create(spec_of("db", "", "", local_mount));
    report("n2", {"data"});
    world.set_availability("n1", Availability::active);
    world.set_state("n2", NodeState::down);
  }
  void rejoin_worker() {
    world.wait(1s);
    world.add_node();
    world.edit_node("n3", [](Node& node) { node.description.hostname = "n2"; });
  }
  // The first task of db fails on n1 without having been reported as running, and n1 then takes no more tasks.
  void fail_first_start(int exit_code) {
    world.silent = {"n1"};
    world.create(spec_of("db", "", "", local_mount));
    world.add_node();
    report("n1", {"data"});
    world.set_availability("n1", Availability::pause);
    const TaskStatus failed{.state = TaskState::failed, .container = ContainerStatus{"c0ffee", 0, exit_code}};
    world.apply(record_statuses(world.state, {"n1"}, {{world.live("db").at(0).id, failed}}, world.context));
    world.settle();
    world.wait(1min);
  }
  Strings release() { return world.attempt(ReleaseVolumes{"db"}).value().warnings; }
  Counts place(const std::string& service = "db") const { return world.spread(service); }
  std::string reason(const std::string& service = "db") const { return world.live(service).back().status.error; }
  std::string refusal(const Command& command) { return world.refusal(command); }

  const Counts on_n1{{"n1", 1}};
  const Counts on_n2{{"n2", 1}};
};

}  // namespace shoal::plan

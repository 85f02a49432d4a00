// How a node's work grows with the services and networks that it knows.
#include <gtest/gtest.h>

#include "network/dns/records.hpp"
#include "network/linux/router/nft_plan.hpp"
#include "network/linux/router/topology_delta.hpp"
#include "network/sample.hpp"
#include "network/topology_log.hpp"
#include "step_counter.hpp"

namespace shoal::network {
namespace {

// Each service has a port, and a task on `node`, on a network of its own that has replaced another.
Sample sample_with_services(int count, const std::string& node) {
  Sample sample;
  sample.topology.settings.encryption = Encryption::some;
  for (int number = 0; number < count; ++number) {
    const std::string name = fmt::format("s{}", number);
    const std::string prefix = fmt::format("10.{}.{}.", 1 + (number / 256), number % 256);
    if (node == "n1") {
      sample.add_network(name, prefix + "0/24");
      Sample::edit(sample.topology.networks, name).group_id = {name + "-first"};
    }
    sample.add_task(name + ".1", node, {{name, prefix + "3/24"}});
    const PortConfig port{.target = 80, .published = static_cast<std::uint16_t>(10000 + number)};
    Sample::add(sample.topology.load_balancers, LoadBalancer{{name}, name, {{{name}, ip(prefix + "2")}}, {port}});
  }
  return sample;
}

TEST(ManyServices, TakeLinearWorkToPlanAfresh) {
  const auto steps_for = [](int count) {
    const Ptr<Topology> topology = share(sample_with_services(count, "n1").topology);
    return count_steps([&] {
      router_rules(*topology, {}, plan_policy(*topology, {}));
      host_rules(*topology, {});
      const dns::Records records{topology};
    });
  };
  EXPECT_LE(steps_for(1000), steps_for(100) * 11);
}

TEST(ManyServices, AddNothingToWhatANewOneTakesToPlanAndSave) {
  const auto cost_among = [](int count) {
    Sample sample = sample_with_services(count, "n2");
    const Topology before = sample.topology;
    Sample::add(sample.topology.load_balancers, LoadBalancer{{"new"}, "new", {}, {{.target = 80, .published = 80}}});
    sample.add_task("new.1", "n2", {{"front", "10.0.1.50/24"}});
    const TopologyDelta delta = topology_delta(before, sample.topology).value();
    const std::uint64_t steps =
        count_steps([&] { router_rules(delta.after, {}, plan_policy(delta.after, {.has_tunnel = true})); });
    return std::pair{steps, topology_log_entry(before, sample.topology).value().size()};
  };
  EXPECT_EQ(cost_among(1000), cost_among(100));
}

TEST(TopologyLog, GivesTheLastTopologyThatWasWrittenCompletely) {
  Sample sample;
  const std::string first = save_topology(sample.topology);
  const Topology before = sample.topology;
  sample.topology.view_version.revision = 7;
  sample.topology.load_balancers.erase({"db"});
  sample.task("web.2").serving = false;
  sample.add_network("line\nbreak", "10.0.3.0/24");
  const std::string text = first + topology_log_entry(before, sample.topology).value();

  TopologyLogReader following;
  for (std::size_t size = first.size(); size <= text.size(); ++size) {
    const std::string expected = size == text.size() ? save_topology(sample.topology) : first;
    EXPECT_EQ(save_topology(*following.read(text.substr(0, size)).value()), expected) << size;
  }
  EXPECT_EQ(save_topology(*TopologyLogReader{}.read(text).value()), save_topology(sample.topology));
  EXPECT_FALSE(following.read(first.substr(1)));
  EXPECT_EQ(save_topology(*following.read(first).value()), first) << "the file was replaced";

  sample.topology.silent = {{"n2"}};
  EXPECT_FALSE(topology_log_entry(before, sample.topology));
}

}  // namespace
}  // namespace shoal::network

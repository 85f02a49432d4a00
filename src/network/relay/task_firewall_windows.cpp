#include "network/relay/task_firewall.hpp"

#include "network/relay/hns.hpp"

namespace shoal::network {
namespace {

// The engine makes an endpoint when its container starts, and the ACLs go with it when the container stops.
class EndpointFirewall final : public TaskFirewall {
 public:
  Outcome enforce(const Isolation& isolation) override {
    const auto endpoints = call_hns("GET", "/endpoints/");
    if (!endpoints) return {propagate(endpoints), isolation.tasks};
    Outcome outcome;
    auto earlier = std::exchange(applied_, {});
    for (const Json& endpoint : endpoints->items()) {
      const auto address = Ipv4::parse(endpoint["IPAddress"].string());
      if (!address || !isolation.tasks.contains(*address)) continue;
      const std::string& id = endpoint["ID"].string();
      std::string& applied = applied_[id] = std::move(earlier[id]);
      const Json update = Json::Object{{"ID", id}, {"Policies", endpoint_acls(isolation, *address)}};
      if (update.dump() == applied) continue;
      if (const auto updated = call_hns("POST", "/endpoints/" + id, update)) {
        applied = update.dump();
      } else {
        outcome.result = propagate(updated);
      }
      if (applied.empty()) outcome.unguarded.insert(*address);
    }
    return outcome;
  }

  Result<> remove() override { return {}; }

 private:
  std::map<std::string, std::string> applied_;  // The last update that each endpoint took.
};

}  // namespace

std::unique_ptr<TaskFirewall> open_task_firewall() { return std::make_unique<EndpointFirewall>(); }

}  // namespace shoal::network

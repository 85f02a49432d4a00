#include "network/relay/task_firewall.hpp"

#include "base/text.hpp"
#include "network/linux/kernel/nft_ruleset.hpp"
#include "network/linux/kernel/nft_session.hpp"

namespace shoal::network {
namespace {

constexpr std::string_view isolation_table = "bridge shoal_relay";

// Prerouting also sees what one task sends to another by way of the gateway.
Ruleset isolation_rules(const Isolation& isolation) {
  Ruleset::Chain chain{"type filter hook prerouting priority filter",
                       {fmt::format("ip daddr {} accept", gateway_of(isolation.subnet))}};
  for (const auto& [network, addresses] : isolation.members) {
    std::vector<std::string> texts;
    for (const Ipv4 address : addresses) texts.push_back(to_string(address));
    chain.rules.push_back(fmt::format("ip saddr {{ {0} }} ip daddr {{ {0} }} accept", join(texts, ", ")));
  }
  chain.rules.push_back(fmt::format("ip daddr {} drop", lower_half_of(isolation.subnet)));
  return {.chains = {{"isolate", std::move(chain)}}, .table = std::string{isolation_table}};
}

class BridgeFirewall final : public TaskFirewall {
 public:
  Outcome enforce(const Isolation& isolation) override {
    const auto replaced = session_.run(replacement_script(isolation_rules(isolation)));
    return replaced ? Outcome{} : Outcome{propagate(replaced), isolation.tasks};
  }

  Result<> remove() override {
    const auto removed = session_.run(removal_script(isolation_table));
    return removed ? Result<>{} : propagate(removed);
  }

 private:
  NftSession session_;
};

}  // namespace

std::unique_ptr<TaskFirewall> open_task_firewall() { return std::make_unique<BridgeFirewall>(); }

}  // namespace shoal::network

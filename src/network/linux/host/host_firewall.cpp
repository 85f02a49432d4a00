#include "network/linux/host/host_firewall.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "network/linux/host/firewalld.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/linux/kernel/nft_ruleset.hpp"
#include "network/linux/kernel/nft_session.hpp"
#include "network/linux/kernel/run_tool.hpp"
#include "network/linux/router/addressing.hpp"

namespace shoal::network {
namespace {

// As `iptables --list-rules` prints them.
std::array<std::string, 2> shoal_rules() {
  return {fmt::format("-i {} -j ACCEPT", host_link),
          fmt::format("-o {} -m conntrack --ctstate RELATED,ESTABLISHED,DNAT -j ACCEPT", host_link)};
}

// Splits the command at spaces, which is safe because it never holds a user's text.
Result<std::string> run_command(const std::string& command) {
  const auto parts = words(command);
  return run_tool({parts.begin(), parts.end()});
}

Result<> iptables(std::string_view arguments) {
  const auto output = run_command(fmt::format("iptables --wait {}", arguments));
  if (!output) return propagate(output);
  return {};
}

// Nothing where iptables is not installed, in which case the engine does not use it either.
Result<std::optional<std::vector<std::string>>> forward_rules() {
  const auto listing = run_command("iptables --wait --list-rules FORWARD");
  if (failed_with(listing, ErrorKind::not_found)) return std::nullopt;
  if (!listing) return propagate(listing);
  constexpr std::string_view prefix = "-A FORWARD ";
  std::vector<std::string> rules;
  for (const std::string_view line : split(*listing, '\n')) {
    if (line.starts_with(prefix)) rules.emplace_back(trim(line.substr(prefix.size())));
  }
  return rules;
}

std::vector<std::string> missing_rules(const std::vector<std::string>& present) {
  std::vector<std::string> missing;
  for (const std::string& rule : shoal_rules()) {
    if (std::ranges::find(present, rule) == present.end()) missing.push_back(rule);
  }
  return missing;
}

bool is_forwarding() { return trim(io::read_file("/proc/sys/net/ipv4/ip_forward").value_or("")) == "1"; }

// For an engine that filters in nftables or not at all. It adds no rule to iptables, so the policy DROP there would cut
// off its containers.
Result<> forward_only_for_containers() {
  Ruleset rules{.table = "ip shoal-forwarding"};
  rules.chains["forward"] = {"type filter hook forward priority filter",
                             {fmt::format("iifname {} accept", host_link), fmt::format("oifname {} accept", host_link),
                              "meta iifkind \"bridge\" accept", "meta oifkind \"bridge\" accept", "drop"}};
  const auto ran = NftSession{}.run(replacement_script(rules));
  return ran ? Result<>{} : propagate(ran);
}

// An engine normally turns forwarding on itself, and protects the host only if it is the one to do so. So it goes
// first. Whoever turns forwarding on must keep the host from routing for anyone on its networks.
Result<> enable_forwarding(const std::vector<std::string>& forward_chain, bool has_seen_engine) {
  if (is_forwarding()) return {};
  const bool engine_uses_iptables =
      std::ranges::any_of(forward_chain, [](const std::string& rule) { return rule.contains("-j DOCKER"); });
  if (!engine_uses_iptables && !has_seen_engine) return {};
  auto done = engine_uses_iptables ? iptables("--policy FORWARD DROP") : forward_only_for_containers();
  if (done) done = set_parameters({{"ipv4/ip_forward", 1}});
  return done;
}

Result<> add_forward_rules(const std::vector<std::string>& present) {
  // The administrator's rules in DOCKER-USER come first, and whatever else the host rejects comes after.
  const auto user_rules = std::ranges::find(present, "-j DOCKER-USER");
  const auto position = user_rules == present.end() ? 1 : user_rules - present.begin() + 2;
  for (const std::string& rule : missing_rules(present)) {
    if (auto added = iptables(fmt::format("--insert FORWARD {} {}", position, rule)); !added) return added;
  }
  return {};
}

}  // namespace

Result<> open_host_firewall(bool has_seen_engine) {
  const auto listed = forward_rules();
  if (!listed) return propagate(listed);
  auto done = enable_forwarding(listed->value_or(std::vector<std::string>{}), has_seen_engine);
  if (done && *listed) done = add_forward_rules(**listed);
  if (done && has_seen_engine) done = join_firewalld_zone();  // It is the engine that makes the zone.
  return done;
}

Result<std::vector<std::string>> host_firewall_differences() {
  const auto listed = forward_rules();
  if (!listed) return propagate(listed);
  std::vector<std::string> differences;
  if (!is_forwarding()) differences.emplace_back("forwarding is off");
  if (lacks_firewalld_zone().value_or(false))
    differences.push_back(fmt::format("firewalld has {} in no zone", host_link));
  if (!*listed) return differences;
  for (const std::string& rule : missing_rules(**listed))
    differences.push_back(fmt::format("FORWARD lacks `{}`", rule));
  return differences;
}

Result<> close_host_firewall() {
  const auto listed = forward_rules();
  if (!listed) return propagate(listed);
  const auto ours = shoal_rules();
  for (const std::string& rule : listed->value_or(std::vector<std::string>{})) {
    if (std::ranges::find(ours, rule) == ours.end()) continue;
    if (auto deleted = iptables("--delete FORWARD " + rule); !deleted) return deleted;
  }
  return leave_firewalld_zone();
}

}  // namespace shoal::network

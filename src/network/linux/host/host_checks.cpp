#include "network/linux/host/host_checks.hpp"

#include <linux/netlink.h>

#include "base/text.hpp"
#include "network/linux/host/input_filter.hpp"
#include "network/linux/kernel/links.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/linux/kernel/nftables.hpp"
#include "network/linux/kernel/run_tool.hpp"
#include "network/linux/kernel/wireguard.hpp"
#include "network/linux/router/nft_plan.hpp"

namespace shoal::network {
namespace {

Failure missing_module(std::string_view module, const Error& error) {
  return fail(ErrorKind::unsupported,
              "the kernel cannot use the module {} ({}); install the kernel's extra modules, or reboot if the kernel "
              "has been upgraded",
              module, error.message);
}

Result<> try_links(const Namespace& scratch) {
  auto socket = netlink::Socket::open(NETLINK_ROUTE);
  if (!socket) return propagate(socket);
  const auto link = [](std::string_view name, std::uint8_t number) {
    return NewLink{name, mac_of(Ipv4::of(192, 0, 2, number)), 1400};
  };
  if (auto made = create_veth(*socket, link("near", 1), link("far", 2), scratch.descriptor()); !made)
    return missing_module("veth", made.error());
  if (auto made = create_vxlan(*socket, link("tunnel", 3), inner_vxlan_port, scratch.descriptor()); !made)
    return missing_module("vxlan", made.error());
  return {};
}

// The expressions that the router's rules use only once there are services or tasks.
Result<> try_expressions() {
  auto nftables = Nftables::open();
  if (!nftables) return missing_module("nf_tables", nftables.error());
  for (const auto& [module, rule] :
       {std::pair{"nft_numgen", "meta priority set numgen random mod 2"}, std::pair{"nft_dup_netdev", "dup to lo"},
        std::pair{"nft_fwd_netdev", "fwd to lo"}}) {
    Ruleset rules{.table = "netdev check"};
    rules.chains["check"].rules = {rule};
    if (auto loaded = nftables->set(std::move(rules)); !loaded) return missing_module(module, loaded.error());
  }
  return {};
}

Result<std::string> check_kernel(const Namespace& scratch) {
  auto tried = try_links(scratch);
  if (tried) tried = try_expressions();
  if (!tried) return propagate(tried);
  return fmt::format("{} has the modules that Shoal needs",
                     trim(io::read_file("/proc/sys/kernel/osrelease").value_or("")));
}

Result<std::string> check_nftables() {
  auto nftables = Nftables::open();
  auto loaded = nftables ? nftables->set(router_rules({}, {}, {})) : propagate(nftables);
  if (loaded) loaded = nftables->remove();
  if (loaded) loaded = nftables->set(host_rules({}, {}));
  if (loaded) return "takes Shoal's rules";
  return fail(ErrorKind::unsupported,
              "{}; use nftables 1.0.2 or later, and Linux 5.14 or later with its netfilter modules",
              loaded.error().message);
}

std::string describe_wireguard() {
  const auto installed = check_wireguard_is_installed();
  return installed ? "installed" : "needed for encrypted networks and nodes behind NAT: " + installed.error().message;
}

// A filter that cannot be listed is left out. Shoal's other checks say if a tool is broken.
std::vector<InputFilter> read_input_filters() {
  std::vector<InputFilter> filters;
  if (Nftables::open()) filters = parse_nft_input_filters(NftSession{}.run("list ruleset").value_or(""));
  std::vector<std::string> tools{"iptables"};
  // Listing the legacy table would load its modules, so that is done only where it exists.
  if (io::read_file("/proc/net/ip_tables_names").value_or("").contains("filter")) tools.emplace_back("iptables-legacy");
  for (const std::string& tool : tools) {
    if (const auto rules = run_tool({tool, "--wait", "--list-rules"}))
      filters.emplace_back(parse_iptables_input_filter(*rules)).name = tool;
  }
  return filters;
}

std::string how_to_open(const InputFilter& filter, const std::vector<std::string>& ports) {
  std::vector<std::string> commands;
  if (filter.name == "inet firewalld") {
    return fmt::format("run `firewall-cmd --permanent --add-port={}` and `firewall-cmd --reload`",
                       join(ports, " --add-port="));
  }
  if (!filter.chains.contains("ufw-user-input")) return "let the other nodes reach those ports";
  commands.reserve(ports.size());
  for (const std::string& port : ports) commands.push_back(fmt::format("`ufw allow {}`", port));
  return "run " + join(commands, ", ");
}

Result<std::string> check_firewall(const std::set<Port>& ports) {
  for (const InputFilter& filter : read_input_filters()) {
    std::vector<std::string> closed;
    for (const Port port : ports) {
      if (is_closed(filter, port)) closed.push_back(to_string(port));
    }
    if (closed.empty()) continue;
    return fail(ErrorKind::forbidden, "the rules of {} keep other nodes from {}; {}", filter.name, join(closed, ", "),
                how_to_open(filter, closed));
  }
  return "no rule on this host closes those ports to everyone";
}

}  // namespace

Diagnosis check_linux_host(const std::set<Port>& ports) {
  Diagnosis diagnosis;
  const auto scratch = Namespace::create_scratch();
  diagnosis.add_host_check("firewall", check_firewall(ports));
  diagnosis.add_host_check("kernel",
                           scratch ? scratch->enter([&] { return check_kernel(*scratch); }) : propagate(scratch));
  if (scratch) diagnosis.add_host_check("nftables", scratch->enter(check_nftables));
  diagnosis.add_host_check("wireguard", describe_wireguard());
  return diagnosis;
}

}  // namespace shoal::network

// The router's netdev table, which sees each frame before the IP stack does. See switch_plan.hpp for its purpose.
//
// ARP. A task that asks for the address X is told `mac_of(X)`, as on a real link. The destination of each of its
// frames therefore names the next hop. Only the gateway resolves to the router's own link, by the kernel's proxy ARP.
//
// Routing. A frame from a task's own address goes on to the IP stack, unless its next hop is a forwarder. So does
// a forwarder's frame for a VIP, from any address. It carries the `forwarder_mark`, by which replies find their way.
//
// Switching. Other frames bypass the IP stack, so they are not tracked, translated or aged. Between nodes, the
// destination MAC is the receiving node's `switch_mac`, and the source MAC says whom the frame is for: one task, or
// for broadcast and multicast a whole network. The sending node has checked that the frame may go there.
#include <charconv>

#include "network/linux/router/nft_plan.hpp"

namespace shoal::network {
namespace {

using Rules = std::vector<std::string>;
using SetKind = Ruleset::Set::Kind;

constexpr std::string_view is_unicast = "@ll,0,8 0x02";  // Every MAC that ARP gives out is locally administered.
constexpr std::string_view is_multicast = "@ll,0,8 & 0x01 == 0x01";
constexpr std::string_view quoted_destination = "@th,192,32";  // Of the packet that an ICMP error is about.
constexpr std::string_view route = "meta pkttype set host accept";

// The number that stands for a network between nodes: the first seven base-36 digits of its random ID.
std::uint64_t segment_number(const NetworkId& network) {
  constexpr std::size_t digits = 7;
  constexpr int base = 36;
  const std::string start = to_string(network).substr(0, digits);
  std::uint64_t number = 0;
  std::from_chars(start.data(), start.data() + start.size(), number, base);
  return number;
}

std::string flood_tag(std::uint64_t number) {
  const auto byte = [&](int shift) { return static_cast<std::uint8_t>(number >> shift); };
  return to_string(Mac{{0x06, byte(32), byte(24), byte(16), byte(8), byte(0)}});
}

// The link's index is part of the name, so that a link which is made again gets a new chain.
Rules& add_link_chain(Ruleset& rules, std::string_view link_name, LinkIndex link) {
  Ruleset::Chain& chain = rules.chains[fmt::format("link_{}", link)];
  chain.hook = fmt::format("type filter hook ingress device \"{}\" priority filter", link_name);
  return chain.rules;
}

void declare_switch_sets(Ruleset& rules) {
  // The addresses for which the kernel answers ARP.
  rules.sets["router_addresses"] = {SetKind::set, "type ipv4_addr"};
  for (const Ipv4 address : {resolver_address, public_alias}) rules.sets["router_addresses"].add(to_string(address));
  // The chain that delivers each network's broadcasts from other nodes.
  rules.sets["floods"] = {SetKind::map, "type ether_addr : verdict"};
  // The networks and tasks whose frames must not arrive in plain text.
  rules.sets["encrypted"] = {SetKind::set, "type ether_addr"};

  // The remaining sets cover only the networks that have forwarders.
  rules.sets["forwarders"] = {SetKind::set, "type ether_addr"};
  rules.sets["forwarder_addresses"] = {SetKind::set, "type ether_addr . ipv4_addr"};
  rules.sets["allocated"] = {SetKind::set, "type ipv4_addr"};
  // Each task, with the number of its network.
  rules.sets["members"] = {SetKind::set, "type mark . ether_addr"};
  rules.sets["vips"] = {SetKind::set, "type mark . ipv4_addr"};
  rules.sets["local_link_of"] = {SetKind::map, "type ether_addr : iface_index"};
  rules.sets["node_of"] = {SetKind::map, "type ether_addr : ether_addr"};
  rules.sets["tunnel_of"] = {SetKind::map, "type ether_addr : iface_index"};
}

void add_shared_chains(Ruleset& rules) {
  // The request is turned into its reply in place. In the ARP header, the sender's MAC starts at bit 64, the sender's
  // address at bit 112, and the target's address at bit 192.
  rules.chains["answer_arp"].rules = {"arp daddr ip @router_addresses accept",
                                      "arp operation set reply arp daddr ether set arp saddr ether",
                                      fmt::format("@nh,64,16 set {:#x} @nh,80,32 set @nh,192,32", address_mac_prefix),
                                      "@nh,192,32 set @nh,112,32 @nh,112,32 set @nh,80,32",
                                      "ether daddr set ether saddr",
                                      "ether saddr set arp saddr ether",
                                      "fwd to iif"};
  // The mark holds the number of the sender's network.
  rules.chains["switch"].rules = {"meta mark . ether daddr != @members drop",
                                  "meta mark set 0 fwd to ether daddr map @local_link_of",
                                  "ether saddr set ether daddr",
                                  "ether daddr set ether saddr map @node_of fwd to ether saddr map @tunnel_of", "drop"};
}

void add_tunnel_chain(Ruleset& rules, const SwitchPlan::Tunnel& tunnel) {
  Rules& chain = add_link_chain(rules, tunnel.is_encrypted ? encrypted_link : tunnel_link, tunnel.link);
  chain = {"meta pkttype host accept"};
  if (!tunnel.is_encrypted) chain.emplace_back("ether saddr @encrypted drop");
  chain.insert(
      chain.end(),
      {"ether saddr vmap @floods", "ether daddr set ether saddr",
       fmt::format("ether saddr set {} fwd to ether daddr map @local_link_of", mac_of(router_address)), "drop"});
}

class SegmentRules {
 public:
  SegmentRules(Ruleset& rules, const NetworkId& network, const Segment& segment)
      : rules_(rules), segment_(segment), number_(segment_number(network)), flood_(fmt::format("flood_{}", number_)) {}

  void add() {
    for (const Ipv4 gateway : segment_.gateways) rules_.sets["router_addresses"].add(to_string(gateway));
    add_flood_chains();
    for (const auto& [address, member] : segment_.local) {
      add_link_chain(rules_, member.link_name, member.link) =
          segment_.forwarders.empty() ? plain_link_rules(address) : link_rules_with_forwarders(address);
    }
    if (!segment_.forwarders.empty()) add_members();
  }

 private:
  std::uint32_t mark() const { return static_cast<std::uint32_t>(number_); }

  void add_flood_chains() {
    const std::string locally = flood_ + "_locally";
    const std::string from_peer = flood_ + "_from_peer";
    Rules& local = rules_.chains[locally].rules;
    for (const auto& [address, member] : segment_.local)
      local.push_back(fmt::format("iif != {0} dup to {0}", member.link));

    // Every member gets every group, so membership reports have no reader.
    Rules& all = rules_.chains[flood_].rules = {"ip protocol igmp drop", "jump " + locally,
                                                "ether saddr set " + flood_tag(number_)};
    for (const auto& [node, tunnel] : segment_.tunnels)
      all.push_back(fmt::format("ether daddr set {} dup to {}", switch_mac(node), tunnel));
    all.emplace_back("drop");

    rules_.chains[from_peer].rules = {"ether daddr set ff:ff:ff:ff:ff:ff jump " + locally, "drop"};
    rules_.sets["floods"].add(flood_tag(number_), "goto " + from_peer);
    if (segment_.is_encrypted) rules_.sets["encrypted"].add(flood_tag(number_));
  }

  Rules plain_link_rules(Ipv4 address) const {
    return {fmt::format("ip saddr {} {} {}", address, is_unicast, route),
            fmt::format("ip saddr {} {} goto {}", address, is_multicast, flood_),
            fmt::format("arp saddr ip {} arp operation request goto answer_arp", address), "drop"};
  }

  Rules link_rules_with_forwarders(Ipv4 address) const {
    const bool is_forwarder = segment_.forwarders.contains(address);
    Rules chain;
    if (is_forwarder) {
      // A forwarder with one link would tell its clients to use the gateway, and so to bypass it.
      chain.emplace_back("icmp type redirect drop");
      // An error about a packet that was switched must be switched too, because the router has not tracked that flow.
      chain.push_back(
          fmt::format("icmp type {{ destination-unreachable, time-exceeded, parameter-problem }} "
                      "{} != {:#x} ip daddr @allocated meta mark set {} goto switch",
                      quoted_destination, address.bits, mark()));
    }
    chain.insert(chain.end(),
                 {fmt::format("ip saddr {} {} ether daddr != @forwarders {}", address, is_unicast, route),
                  fmt::format("ip saddr {} ether daddr . ip daddr @forwarder_addresses {}", address, route),
                  "meta protocol != { ip, arp } drop"});
    if (!is_forwarder)
      chain.insert(chain.end(),
                   {fmt::format("ip saddr != {} drop", address), fmt::format("arp saddr ip != {} drop", address)});
    chain.insert(chain.end(), {"arp operation request arp daddr ip @router_addresses accept",
                               "arp operation request arp daddr ip @allocated goto answer_arp",
                               "arp operation request ether daddr set ff:ff:ff:ff:ff:ff",
                               fmt::format("{} goto {}", is_multicast, flood_)});
    chain.push_back(is_forwarder ? fmt::format("ether daddr != @forwarders meta mark set {} "
                                               "meta mark . ip daddr @vips meta mark set {} {}",
                                               mark(), forwarder_mark(address), route)
                                 : "ether daddr != @forwarders drop");
    chain.push_back(fmt::format("meta mark set {} goto switch", mark()));
    return chain;
  }

  void add_members() {
    const auto add_member = [&](Ipv4 address) {
      std::string mac = to_string(mac_of(address));
      rules_.sets["members"].add(fmt::format("{} . {}", mark(), mac));
      return mac;
    };
    for (const Ipv4 address : segment_.allocated) rules_.sets["allocated"].add(to_string(address));
    for (const Ipv4 address : segment_.vips) rules_.sets["vips"].add(fmt::format("{} . {}", mark(), address));
    for (const Ipv4 address : segment_.forwarders) {
      rules_.sets["forwarders"].add(to_string(mac_of(address)));
      rules_.sets["forwarder_addresses"].add(fmt::format("{} . {}", mac_of(address), address));
    }
    for (const auto& [address, member] : segment_.local) {
      const std::string mac = add_member(address);
      rules_.sets["local_link_of"].add(mac, std::to_string(member.link));
      if (segment_.is_encrypted) rules_.sets["encrypted"].add(mac);
    }
    for (const auto& [address, node] : segment_.remote) {
      const auto tunnel = segment_.tunnels.find(node);
      if (tunnel == segment_.tunnels.end()) continue;
      const std::string mac = add_member(address);
      rules_.sets["node_of"].add(mac, to_string(switch_mac(node)));
      rules_.sets["tunnel_of"].add(mac, std::to_string(tunnel->second));
    }
  }

  Ruleset& rules_;
  const Segment& segment_;
  std::uint64_t number_;
  std::string flood_;  // The name of the chain that floods a local task's frame.
};

}  // namespace

Ruleset switch_rules(const SwitchPlan& plan) {
  Ruleset rules{.table = "netdev shoal"};
  declare_switch_sets(rules);
  add_shared_chains(rules);
  for (const SwitchPlan::Tunnel& tunnel : plan.tunnels) add_tunnel_chain(rules, tunnel);
  for (const auto& [network, segment] : plan.segments) SegmentRules{rules, network, segment}.add();
  return rules;
}

}  // namespace shoal::network

// A packet's way through the router's nftables tables. The last column names the nft_*.cpp file that has the chain.
//
//   in from a task (ep*), the host (up0), or another router (vx0 plain, vx1 encrypted)
//    |
//   (the fast path takes most TCP connections here: fast_path/bpf/programs.c)
//    |
//   ingress             the netdev table: ARP, and frames that are switched, not routed   switching
//    |
//   prerouting    -300  screen           raise a low TTL; set the conntrack zone          isolation
//    |            -200  (conntrack)
//    |            -150  mark_replies     request: ct mark = the sending node's mark       reply_routing
//    |                                   reply: mark = ct mark
//    |            -100  balance          DNAT from a VIP or published port to a backend   load_balancing
//    |                                   mark a connection that leaves the task's network
//    |               0  steer            mark = the backend's node, if encrypted          encryption
//    |                                   divert flows for relay nodes' tasks              tproxy
//   route lookup: by the mark if there is one, else by the destination (route_plan.cpp)
//    |
//    +-- input       0  input            DNS, pings, path probes, VXLAN inside WireGuard  isolation
//    |
//   forward          0  forward          same network, or a published port                isolation
//    |                  `- leave         egress; reject VIPs that have no backend
//    |
//    |   output   -300  enter_wireguard  do not track the packets inside WireGuard        encryption
//    |    |       -150  mark_errors      mark = ct mark, for the router's ICMP errors     reply_routing
//    +<---+          0  sign_errors      send MTU errors from the task's gateway          reply_routing
//    |
//   postrouting   -150  enter_tunnel     clear the mark before encapsulation              encryption
//    |             100  rewrite_source   SNAT for egress, hairpins and hidden clients     source_nat
//    |
//   out to a task, the host, or another router
//
// Both `mark_replies` and `enter_tunnel` send packets on vx0 through `keep_secrets`, which drops those that should
// have been encrypted.
//
// Marks. At the route lookup, a mark of N leads to node N by its preferred route, and 0x10000 + N by its encrypted
// route (see addressing.hpp). 0x20000 leads to the host, and a local forwarder's address to that task. `balance`,
// `input` and `forward` also use the mark as a temporary variable for a service or network number, and clear it before
// they let the packet go on.
#include "network/linux/router/nft_router_rules.hpp"

namespace shoal::network {

Ruleset router_rules(const Topology& topology, const KernelState& kernel_state, const Policy& policy) {
  Ruleset rules;
  add_load_balancing(rules, topology, kernel_state, policy);
  add_isolation(rules, topology, kernel_state, policy);
  add_source_nat(rules, topology, policy);
  add_reply_routing(rules, topology);
  add_encryption(rules, topology, policy);
  add_tproxy(rules, topology, policy);
  return rules;
}

}  // namespace shoal::network

#include "network/linux/host/input_filter.hpp"

#include <gtest/gtest.h>

namespace shoal::network {
namespace {

constexpr Port control_port{Protocol::tcp, 2377};

bool iptables_closes(const std::string& rules, const std::string& policy = "DROP") {
  return is_closed(parse_iptables_input_filter(fmt::format("-P INPUT {}\n-P FORWARD DROP\n{}\n", policy, rules)),
                   control_port);
}

bool nft_closes(const std::string& rule, const std::string& table = "inet filter") {
  const auto filters =
      parse_nft_input_filters(fmt::format("table {} {{\n\tset peers {{\n\t\ttype ipv4_addr\n\t}}\n\n\tchain input {{\n"
                                          "\t\ttype filter hook input priority filter; policy drop;\n\t\t{}\n\t}}\n\n"
                                          "\tchain open {{\n\t\ttcp dport 2377 accept\n\t}}\n\n\tchain shut "
                                          "{{\n\t\treject with icmpx admin-prohibited\n\t}}\n}}\n",
                                          table, rule));
  return !filters.empty() && is_closed(filters.front(), control_port);
}

TEST(InputFilter, CallsAPortOpenIfAnyOtherMachineMayReachIt) {
  for (const char* rules :
       {"-A INPUT -p tcp -m tcp --dport 2377 -j ACCEPT", "-A INPUT -p tcp -m multiport --dports 22,2000:3000 -j ACCEPT",
        "-A INPUT -s 10.0.0.0/8 -j ACCEPT", "-A INPUT -i eth1 -j ACCEPT", "-A INPUT ! -i eth0 -j ACCEPT",
        "-A INPUT -s 10.0.0.9/32 -j DROP\n-A INPUT -j ACCEPT", "-A INPUT -j LOG\n-A INPUT -j ACCEPT",
        "-N a\n-A INPUT -j a\n-A INPUT -j ACCEPT\n-A a -m addrtype --dst-type LOCAL -j RETURN\n-A a -j DROP"}) {
    EXPECT_FALSE(iptables_closes(rules)) << rules;
  }
  EXPECT_FALSE(iptables_closes("", "ACCEPT"));
  for (const char* rule :
       {"tcp dport { 22, 2377 } ct state { new, untracked } accept", "th dport 2000-3000 accept",
        "tcp dport @ports accept", "ip saddr @peers accept", "iifname vmap { \"eth0\" : jump open }", "jump open",
        "iifname \"eth0\" goto open", "meta l4proto . th dport { tcp . 2377 } accept"}) {
    EXPECT_FALSE(nft_closes(rule)) << rule;
  }
  EXPECT_FALSE(nft_closes("drop", "ip6 filter"));
}

TEST(InputFilter, CallsAPortClosedIfNoRuleCanAcceptItsFirstPacket) {
  for (const char* rules :
       {"", "-A INPUT -i lo -j ACCEPT", "-A INPUT -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT",
        "-A INPUT -p udp -m udp --dport 2377 -j ACCEPT", "-A INPUT -p icmp -j ACCEPT", "-A FORWARD -j ACCEPT",
        "-A INPUT -p tcp -m tcp --dport 22 -m comment --comment \"not -j DROP\" -j ACCEPT",
        "-A INPUT -p tcp -j REJECT --reject-with tcp-reset\n-A INPUT -j ACCEPT"}) {
    EXPECT_TRUE(iptables_closes(rules)) << rules;
  }
  EXPECT_TRUE(iptables_closes("-A INPUT -j REJECT --reject-with icmp-host-prohibited", "ACCEPT"));
  for (const char* rule :
       {"tcp dport { 22, 80 } counter packets 0 bytes 0 accept", "ct state { established, related } accept",
        "ct status dnat accept", "ct state vmap { invalid : drop, established : accept }", "iif \"lo\" accept",
        "iifname \"docker0\" goto open", "meta l4proto { icmp, ipv6-icmp } accept", "ip6 saddr fe80::/64 accept",
        "jump shut\n\t\taccept"}) {
    EXPECT_TRUE(nft_closes(rule)) << rule;
  }
}

}  // namespace
}  // namespace shoal::network

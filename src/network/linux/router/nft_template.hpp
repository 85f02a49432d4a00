// Writes the router's link names and addresses into the text of nftables rules. Pure.
//
// A rule is a format string: {tasks} matches the links to local tasks, {uplink} the link to the host, {plain} and
// {encrypted} the two VXLAN links, and {tunnel} either of those. The .cpp file lists the rest. Braces that nftables
// should see are doubled.
#pragma once

#include "network/linux/kernel/nft_ruleset.hpp"
#include "network/linux/router/addressing.hpp"

namespace shoal::network {

std::vector<std::string> expand_rules(NodeNumber self, std::initializer_list<std::string_view> rules);
Ruleset::Chain expand_chain(std::string hook, NodeNumber self, std::initializer_list<std::string_view> rules);

}  // namespace shoal::network

// Reads a host's firewall rules, to tell whether they close a port to every other machine. Pure.
//
// It errs towards "open". A condition that it cannot judge, such as a source address, may let a packet be accepted, but
// never counts towards dropping it. So a port that it calls closed is closed.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "network/publishing.hpp"

namespace shoal::network {

// One way through an iptables or nftables table, from the input hook on.
struct InputFilter {
  struct Rule {
    enum class Action { accept, drop, jump, go_to, leave_chain };

    std::vector<std::string> conditions;  // The words before the verdict. A list is one word, with commas.
    Action action = Action::accept;
    std::string target;
  };

  std::string name;  // "iptables", or the table's family and name.
  std::map<std::string, std::vector<Rule>> chains;
  std::string first_chain;
  bool drops_by_default = false;
};

// From the output of `iptables --list-rules`.
InputFilter parse_iptables_input_filter(std::string_view listing);
// From the output of `nft list ruleset`. It leaves out the table that iptables keeps there.
std::vector<InputFilter> parse_nft_input_filters(std::string_view listing);

// Whether the first IPv4 packet to that port is dropped or rejected, wherever it comes from.
bool is_closed(const InputFilter& filter, Port port);

}  // namespace shoal::network

// An nftables table as a value, and the scripts that lead from one value to another. Pure.
//
// Nothing here quotes: rules and elements are built from addresses, numbers and our own names, never from users' text.
// The names of bridges are the one exception, and `find_bridges` leaves out those that would need quoting.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace shoal::network {

// A table is named by its family and its name.
inline constexpr std::string_view main_nft_table = "ip shoal";

struct Ruleset {
  struct Set {
    enum class Kind { set, ranges, map };

    Kind kind = Kind::set;
    std::string type;
    std::map<std::string, std::string> elements;  // Only those of a map have values.

    void add(std::string key, std::string value = {}) { elements.try_emplace(std::move(key), std::move(value)); }
    bool operator==(const Set&) const = default;
  };

  struct Chain {
    std::string hook;  // Empty for a chain that is only jumped to.
    std::vector<std::string> rules;
  };

  std::map<std::string, Set> sets;
  std::map<std::string, Chain> chains;
  std::string table{main_nft_table};
};

// Each script is one transaction, so no packet sees half of it.

// Removes the table, if there is one.
std::string removal_script(std::string_view table);

// Replaces the whole table, whatever it holds.
std::string replacement_script(const Ruleset& wanted);

// Makes the table's chains, and gives them these rules. It deletes nothing, which in a new namespace spares the kernel
// a wait for an RCU grace period.
std::string creation_script(const Ruleset& wanted);

// Touches only what differs, and is empty if nothing does. Both have the same sets and hooks.
std::string change_script(const Ruleset& present, const Ruleset& wanted);

// `before` and `after` are the rules of the two sides of a TopologyDelta. Applies their difference to `present`, and
// returns the script that does the same in the kernel. Chains that become unused are not deleted.
std::string apply_delta(Ruleset& present, Ruleset before, const Ruleset& after);

// From two outputs of `nft list table`: one sentence for each set, map or chain that differs.
std::vector<std::string> compare_listings(std::string_view present, std::string_view wanted);
// A rougher check that needs no second listing. It finds missing and surplus sets, chains and rules, but not changed
// ones.
std::vector<std::string> compare_outline(std::string_view present, const Ruleset& wanted);

}  // namespace shoal::network

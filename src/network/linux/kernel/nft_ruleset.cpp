#include "network/linux/kernel/nft_ruleset.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace shoal::network {
namespace {

using Set = Ruleset::Set;

bool has_element(const Set& set, const std::string& key, const std::string& value) {
  const auto found = set.elements.find(key);
  return found != set.elements.end() && found->second == value;
}

std::string_view keyword_of(const Set& set) { return set.kind == Set::Kind::map ? "map" : "set"; }

// Collects the commands for one table.
class Script {
 public:
  explicit Script(std::string_view table) : table_(table) {}

  // "<verb> <table> <rest>"
  void add(std::string_view verb, std::string_view rest = {}) {
    text_ += fmt::format("{} {} {}\n", verb, table_, rest);
  }

  void declare(const std::string& name, const Set& set) {
    add(fmt::format("add {}", keyword_of(set)),
        fmt::format("{} {{ {};{} }}", name, set.type, set.kind == Set::Kind::ranges ? " flags interval;" : ""));
  }

  void add_elements(const std::string& name, const Set& present, const Set& wanted) {
    std::vector<std::string> added;
    for (const auto& [key, value] : wanted.elements) {
      if (!has_element(present, key, value)) added.push_back(value.empty() ? key : fmt::format("{} : {}", key, value));
    }
    add_for_elements("add element", name, added);
  }

  void change_elements(const std::string& name, const Set& present, const Set& wanted) {
    if (present.elements == wanted.elements) return;
    // nft checks a new range against those that the same script deletes, so these small sets are refilled instead.
    if (wanted.kind == Set::Kind::ranges) {
      add("flush set", name);
      return add_elements(name, {}, wanted);
    }
    std::vector<std::string> removed;
    for (const auto& [key, value] : present.elements) {
      if (!has_element(wanted, key, value)) removed.push_back(key);
    }
    add_for_elements("delete element", name, removed);
    add_elements(name, present, wanted);
  }

  void add_chains(const Ruleset& present, const Ruleset& wanted) {
    for (const auto& [name, chain] : wanted.chains) {
      if (present.chains.contains(name)) continue;
      add("add chain", chain.hook.empty() ? name : fmt::format("{} {{ {}; }}", name, chain.hook));
    }
  }

  void change_rules(const Ruleset& present, const Ruleset& wanted) {
    for (const auto& [name, chain] : wanted.chains) {
      if (const auto old = present.chains.find(name); old != present.chains.end()) {
        if (old->second.rules == chain.rules) continue;
        add("flush chain", name);
      }
      for (const std::string& rule : chain.rules) add("add rule", fmt::format("{} {}", name, rule));
    }
  }

  // All are emptied first, because one may jump to another.
  void delete_chains(const Ruleset& present, const Ruleset& wanted) {
    for (const auto& [name, chain] : present.chains) {
      if (wanted.chains.contains(name)) continue;
      // Older kernels delete a link's chain along with the link, and flushing a missing chain is an error.
      if (!chain.hook.empty()) add("add chain", name);
      add("flush chain", name);
    }
    for (const auto& [name, chain] : present.chains) {
      if (!wanted.chains.contains(name)) add("delete chain", name);
    }
  }

  std::string take() { return std::move(text_); }

 private:
  void add_for_elements(std::string_view verb, const std::string& set, const std::vector<std::string>& elements) {
    if (!elements.empty()) add(verb, fmt::format("{} {{ {} }}", set, join(elements, ", ")));
  }

  std::string_view table_;
  std::string text_;
};

// The lines of each block, by its title, such as "chain forward".
std::map<std::string_view, std::vector<std::string_view>> blocks_of(std::string_view listing) {
  std::map<std::string_view, std::vector<std::string_view>> blocks;
  std::vector<std::string_view>* block = nullptr;
  for (const std::string_view line : split(listing, '\n')) {
    if (line.starts_with("\t\t")) {
      if (block != nullptr) block->push_back(line);
    } else if (line.starts_with('\t') && line.ends_with('{')) {
      block = &blocks[trim(cut(line, '{').before)];
    }
  }
  return blocks;
}

}  // namespace

std::string removal_script(std::string_view table) {
  Script script{table};
  script.add("add table");
  script.add("delete table");
  return script.take();
}

std::string replacement_script(const Ruleset& wanted) {
  Script script{wanted.table};
  script.add("add table");
  script.add_chains({}, wanted);
  for (const auto& [name, set] : wanted.sets) {
    script.declare(name, set);
    script.add_elements(name, {}, set);
  }
  script.change_rules({}, wanted);
  return removal_script(wanted.table) + script.take();
}

std::string creation_script(const Ruleset& wanted) {
  Script script{wanted.table};
  script.add("add table");
  script.add_chains({}, wanted);
  script.add("flush table");
  script.change_rules({}, wanted);
  return script.take();
}

std::string change_script(const Ruleset& present, const Ruleset& wanted) {
  // A chain must exist for as long as an element jumps to it.
  Script script{wanted.table};
  script.add_chains(present, wanted);
  script.change_rules(present, wanted);
  for (const auto& [name, set] : wanted.sets) script.change_elements(name, present.sets.at(name), set);
  script.delete_chains(present, wanted);
  return script.take();
}

std::string apply_delta(Ruleset& present, Ruleset before, const Ruleset& after) {
  before.chains.clear();
  for (const auto& [name, chain] : after.chains) {
    if (!present.chains.emplace(name, chain).second) before.chains.emplace(name, chain);
  }
  for (const auto& [name, set] : after.sets) {
    auto& elements = present.sets.at(name).elements;
    for (const auto& [key, value] : before.sets.at(name).elements) {
      if (!has_element(set, key, value)) elements.erase(key);
    }
    for (const auto& [key, value] : set.elements) {
      if (!has_element(before.sets.at(name), key, value)) elements[key] = value;
    }
  }
  return change_script(before, after);
}

std::vector<std::string> compare_listings(std::string_view present, std::string_view wanted) {
  std::vector<std::string> differences;
  auto found = blocks_of(present);
  for (const auto& [title, lines] : blocks_of(wanted)) {
    const auto block = found.extract(title);
    if (!block || block.mapped() != lines)
      differences.push_back(fmt::format("the nftables {} {}", title, block ? "has been changed" : "is missing"));
  }
  for (const auto& [title, lines] : found)
    differences.push_back(fmt::format("the nftables {} should not be there", title));
  return differences;
}

std::vector<std::string> compare_outline(std::string_view present, const Ruleset& wanted) {
  std::vector<std::string> differences;
  auto found = blocks_of(present);
  const auto check = [&](const std::string& title, std::optional<std::size_t> lines) {
    const auto block = found.extract(title);
    if (!block || block.mapped().size() != lines.value_or(block.mapped().size()))
      differences.push_back(fmt::format("the nftables {} {}", title, block ? "has been changed" : "is missing"));
  };
  for (const auto& [name, set] : wanted.sets) check(fmt::format("{} {}", keyword_of(set), name), std::nullopt);
  for (const auto& [name, chain] : wanted.chains)
    check("chain " + name, chain.rules.size() + (chain.hook.empty() ? 0 : 1));
  for (const auto& [title, lines] : found)
    differences.push_back(fmt::format("the nftables {} should not be there", title));
  return differences;
}

}  // namespace shoal::network

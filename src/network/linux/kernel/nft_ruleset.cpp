#include "network/linux/kernel/nft_ruleset.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace shoal::network {
namespace {

using Set = Ruleset::Set;

// "<verb> ip shoal <rest>"
std::string command(std::string_view verb, std::string_view rest = {}) {
  return fmt::format("{} ip shoal {}\n", verb, rest);
}

std::string element_command(std::string_view verb, const std::string& set, const std::vector<std::string>& elements) {
  return elements.empty() ? "" : command(verb, fmt::format("{} {{ {} }}", set, join(elements, ", ")));
}

std::string declare(const std::string& name, const Set& set) {
  return command(
      set.kind == Set::Kind::map ? "add map" : "add set",
      fmt::format("{} {{ {};{} }}", name, set.type, set.kind == Set::Kind::ranges ? " flags interval;" : ""));
}

bool has_element(const Set& set, const std::string& key, const std::string& value) {
  const auto found = set.elements.find(key);
  return found != set.elements.end() && found->second == value;
}

std::string add_elements(const std::string& name, const Set& present, const Set& wanted) {
  std::vector<std::string> added;
  for (const auto& [key, value] : wanted.elements) {
    if (!has_element(present, key, value)) added.push_back(value.empty() ? key : fmt::format("{} : {}", key, value));
  }
  return element_command("add element", name, added);
}

std::string change_elements(const std::string& name, const Set& present, const Set& wanted) {
  if (present.elements == wanted.elements) return "";
  // nft checks a new range against those that the same script deletes, so these small sets are refilled instead.
  if (wanted.kind == Set::Kind::ranges) return command("flush set", name) + add_elements(name, {}, wanted);
  std::vector<std::string> removed;
  for (const auto& [key, value] : present.elements) {
    if (!has_element(wanted, key, value)) removed.push_back(key);
  }
  return element_command("delete element", name, removed) + add_elements(name, present, wanted);
}

std::string add_chains(const Ruleset& present, const Ruleset& wanted) {
  std::string script;
  for (const auto& [name, chain] : wanted.chains) {
    if (present.chains.contains(name)) continue;
    script += command("add chain", chain.hook.empty() ? name : fmt::format("{} {{ {}; }}", name, chain.hook));
  }
  return script;
}

std::string change_rules(const Ruleset& present, const Ruleset& wanted) {
  std::string script;
  for (const auto& [name, chain] : wanted.chains) {
    if (const auto old = present.chains.find(name); old != present.chains.end()) {
      if (old->second.rules == chain.rules) continue;
      script += command("flush chain", name);
    }
    for (const std::string& rule : chain.rules) script += command("add rule", fmt::format("{} {}", name, rule));
  }
  return script;
}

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

std::string removal_script() { return command("add table") + command("delete table"); }

std::string replacement_script(const Ruleset& wanted) {
  std::string script = removal_script() + command("add table") + add_chains({}, wanted);
  for (const auto& [name, set] : wanted.sets) script += declare(name, set) + add_elements(name, {}, set);
  return script + change_rules({}, wanted);
}

std::string change_script(const Ruleset& present, const Ruleset& wanted) {
  // A chain must exist for as long as an element jumps to it.
  std::string script = add_chains(present, wanted) + change_rules(present, wanted);
  for (const auto& [name, set] : wanted.sets) script += change_elements(name, present.sets.at(name), set);
  for (const auto& [name, chain] : present.chains) {
    if (!wanted.chains.contains(name)) script += command("flush chain", name) + command("delete chain", name);
  }
  return script;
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

}  // namespace shoal::network

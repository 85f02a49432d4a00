#include "model/finding_groups.hpp"

namespace shoal {
namespace {

constexpr std::size_t max_reasons_per_scope = 5;

}  // namespace

void FindingGroups::add(const std::string& scope, const std::string& reason, Finding finding) {
  auto& [by_reason, overflow] = scopes_[scope];
  if (by_reason.size() < max_reasons_per_scope) by_reason.try_emplace(reason, groups_.size());
  const auto known = by_reason.find(reason);
  const bool overflows = known == by_reason.end();
  if (overflows && !overflow) overflow = groups_.size();
  const std::size_t position = overflows ? *overflow : known->second;
  if (position == groups_.size()) groups_.push_back({.first = finding});

  Group& group = groups_[position];
  if (finding.subject != group.first.subject) ++group.other_subjects;
  group.has_mixed_reasons |= overflows && finding.cause != group.first.cause;
  group.nodes.insert(std::move(finding.node));
}

Findings FindingGroups::merged() const {
  Findings findings;
  for (const Group& group : groups_) {
    Finding& finding = findings.emplace_back(group.first);
    if (group.other_subjects > 0) finding.subject += fmt::format(" and {} more", group.other_subjects);
    if (group.has_mixed_reasons) finding.cause = "they give various reasons, such as: " + finding.cause;
    if (group.nodes.size() == 1) continue;
    finding.node.clear();
    if (!group.nodes.contains(""))
      finding.cause += fmt::format(" (on {} nodes, such as {})", group.nodes.size(), group.first.node);
  }
  return findings;
}

}  // namespace shoal

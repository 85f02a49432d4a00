// Merges the findings that share a cause, so that the doctor's report does not grow with the number of tasks.
#pragma once

#include <map>
#include <set>

#include "model/finding.hpp"

namespace shoal {

class FindingGroups {
 public:
  // Findings with the same scope, such as a service's ID, and the same reason become one. A reason may be a message
  // that names its own task, so each scope gets only a few groups, and one more for all of its further reasons.
  void add(const std::string& scope, const std::string& reason, Finding finding);

  // The first finding of each group, in the order of arrival, with the number of the others in its subject.
  Findings merged() const;

 private:
  struct Group {
    Finding first;
    bool has_mixed_reasons = false;
    std::size_t other_subjects = 0;
    std::set<std::string> nodes;
  };
  // Positions in `groups_`.
  struct Scope {
    std::map<std::string, std::size_t> by_reason;
    std::optional<std::size_t> overflow;
  };

  std::map<std::string, Scope> scopes_;
  std::vector<Group> groups_;
};

}  // namespace shoal

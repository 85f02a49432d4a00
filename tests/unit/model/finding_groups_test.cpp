#include "model/finding_groups.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace shoal {
namespace {

TEST(FindingGroups, MergeOnlyWhatSharesScopeAndReason) {
  FindingGroups groups;
  groups.add("web", "full", {"n1", "task web.1", "no room", "wait"});
  groups.add("db", "full", {"n1", "task db.1", "no room", "wait"});
  groups.add("web", "slow", {"n1", "task web.2", "late", "wait"});
  groups.add("web", "full", {"n2", "task web.3", "no room", "wait"});
  EXPECT_EQ(groups.merged(), (Findings{{"", "task web.1 and 1 more", "no room (on 2 nodes, such as n1)", "wait"},
                                       {"n1", "task db.1", "no room", "wait"},
                                       {"n1", "task web.2", "late", "wait"}}));
}

TEST(FindingGroups, StayFewWhenEveryTaskHasAReasonOfItsOwn) {
  FindingGroups groups;
  for (int slot = 1; slot <= 1000; ++slot) {
    const std::string reason = fmt::format("volume {} is away", slot);
    groups.add("db", reason, {"", fmt::format("task db.{}", slot), reason, "wait"});
  }
  const Findings findings = groups.merged();
  ASSERT_EQ(findings.size(), 6);
  EXPECT_EQ(findings.back(),
            (Finding{"", "task db.6 and 994 more", "they give various reasons, such as: volume 6 is away", "wait"}));
}

}  // namespace
}  // namespace shoal

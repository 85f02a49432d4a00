#include <gmock/gmock.h>

#include "app/cli/period.hpp"
#include "app/cli/status.hpp"
#include "app/cli/top.hpp"

namespace shoal::app {
namespace {

using testing::HasSubstr;

TEST(Periods, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_period("--ttl", " 1D 12h "), 36h);
  EXPECT_EQ(parse_period("--ttl", "90m"), 90min);
  for (const char* wrong : {"", "d", "12", "-1h", "1w", "1h1d", "99999d"})
    EXPECT_FALSE(parse_period("--ttl", wrong)) << wrong;
  for (const char* text : {"1d", "1970-01-02", "1970-01-02 01:00:00+01:00", "1970-01-02t00:00:00z"})
    EXPECT_EQ(parse_past_time("--since", text, Timestamp{48h}), Timestamp{24h}) << text;
  EXPECT_EQ(parse_past_time("--since", "1780000000", {}), Timestamp{1780000000s});
  EXPECT_THAT(parse_past_time("--since", "2", {}).error().message, HasSubstr("such as 2h"));
  EXPECT_THAT(parse_past_time("--since", "1970-01-02T00:00:00", {}).error().message, HasSubstr("with its zone"));
}

TEST(Screens, KeepWhatMattersOfALargeCluster) {
  ClusterStatus status{
      .nodes = std::vector(500, NodeSummary{.hostname = "fine", .role = "worker", .state = NodeState::ready}),
      .stacks = std::vector(500, StackSummary{.name = "calm"})};
  status.nodes.back() = {.hostname = "broken\x1b[2J", .role = "worker", .state = NodeState::down};
  status.stacks.back().notes = {"web 1/2"};
  const std::string text = format_status(status);
  EXPECT_THAT(text, testing::AllOf(HasSubstr("499 of 500 nodes"), HasSubstr("broken [2J"), HasSubstr("web 1/2")));
  EXPECT_LE(std::ranges::count(text, '\n'), 24);

  const std::vector rows(500, UsageRow{.name = "row", .error = "it is down"});
  EXPECT_LT(std::ranges::count(format_usage({rows, rows, rows}, 24), '\n'), 24);
}

}  // namespace
}  // namespace shoal::app

#include "agent/engine/prune_tracker.hpp"

#include <gtest/gtest.h>

namespace shoal::agent {
namespace {

class PruneTrackerTest : public ::testing::Test {
 protected:
  using Names = std::set<std::string>;

  Names list(const Names& names, const std::string& driver = "local") {
    std::vector<engine::Volume> volumes;
    for (const std::string& name : names) volumes.push_back({name, {driver}});
    tracker.begin_listing();
    return tracker.end_listing(volumes);
  }

  PruneTracker tracker;
};

TEST_F(PruneTrackerTest, CountsWhatTheListingAfterAPruneLacks) {
  list({"kept", "old"});
  tracker.note_created("unlisted");
  tracker.note_pruned();
  EXPECT_EQ(list({"kept"}), (Names{"old", "unlisted"}));
  EXPECT_EQ(list({}), Names{}) << "one event accounts for one listing";
}

TEST_F(PruneTrackerTest, RemembersWhatVanishedBeforeTheEvent) {
  list({"back", "old"});
  EXPECT_EQ(list({}), Names{});
  tracker.note_pruned();
  EXPECT_EQ(list({"back"}), Names{"old"});
}

TEST_F(PruneTrackerTest, WaitsForAListingThatBeganAfterTheEvent) {
  list({"first", "second"});
  tracker.begin_listing();
  tracker.note_pruned();
  EXPECT_EQ(tracker.end_listing({{"second", {"local"}}}), Names{});
  EXPECT_EQ(list({}), (Names{"first", "second"}));
}

TEST_F(PruneTrackerTest, IgnoresWhatVanishedAcrossABreakOfTheEventStream) {
  list({"lost"});
  tracker.begin_listing();
  tracker.reset();
  tracker.end_listing({{"lost", {"local"}}});
  list({});
  tracker.note_pruned();
  EXPECT_EQ(list({}), Names{});
}

TEST_F(PruneTrackerTest, IgnoresAPluginsVolumesAndThoseCreatedDuringTheListing) {
  list({"remote"}, "rexray");
  tracker.note_pruned();
  tracker.begin_listing();
  tracker.note_created("new");
  EXPECT_EQ(tracker.end_listing({}), Names{});
}

}  // namespace
}  // namespace shoal::agent

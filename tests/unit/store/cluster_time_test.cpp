#include "io/os/boot_id.hpp"
#include "store/store.hpp"
#include "store/support.hpp"

namespace shoal::store {
namespace {

constexpr Timestamp long_ago{24h};

Timestamp time_in(const Snapshot& snapshot) { return snapshot.clock()->time_at(io::now()); }

// The state after a commit at the cluster time `long_ago`, one second ago by the monotonic clock of that boot.
Snapshot committed_in_boot(std::string_view boot_id) {
  const std::string header =
      fmt::format(R"({{"Format":4,"Clock":{{"Time":"{}","Boot":"{}","Monotonic":{}}}}})", format_timestamp(long_ago),
                  boot_id, (io::now() - 1s).time_since_epoch().count());
  return *from_entries({{"header", header}}, toy_cipher());
}

TEST(ClusterTime, CountsTheTimeSinceACommitOfTheSameBoot) {
  const Instant before = io::now();
  const Timestamp time = time_in(committed_in_boot(io::boot_id()));
  EXPECT_GE(time, long_ago + 1s);
  EXPECT_LE(time, long_ago + 1s + (io::now() - before));
}

TEST(ClusterTime, GoesOnFromACommitOfAnotherBoot) {
  for (const std::string_view boot_id : {"another", ""}) {
    const Instant before = io::now();
    const Timestamp time = time_in(committed_in_boot(boot_id));
    EXPECT_GE(time, long_ago);
    EXPECT_LE(time, long_ago + (io::now() - before));
  }
}

TEST(ClusterTime, SurvivesBeingStored) {
  Snapshot state;
  state.set_clock(ClusterClock::reading(long_ago, io::now()));
  EXPECT_EQ(from_entries(to_entries(state, toy_cipher()), toy_cipher())->clock()->origin, state.clock()->origin);
}

TEST(ClusterTime, StartsAtTheWallTimeButNotBeforeAStoredTimestamp) {
  const Timestamp before = io::wall_time();
  EXPECT_GE(time_in(Store{nullptr, toy_cipher(), {}}.draft()), before);

  Batch batch;
  batch.put(Node{.id = {"a"}, .meta = {.updated_at = before + 1h}});
  Snapshot from_the_future;
  from_the_future.apply(batch);
  EXPECT_GE(time_in(Store{nullptr, toy_cipher(), from_the_future}.draft()), before + 1h);
}

}  // namespace
}  // namespace shoal::store

// How often a node is sent changes to its view.
#include <gtest/gtest.h>

#include "manager/admission.hpp"
#include "manager/dispatcher/lag_tracker.hpp"
#include "manager/dispatcher/view_stream.hpp"
#include "manager/live_context.hpp"
#include "plan/allocator/leases.hpp"
#include "plan/commands/execute.hpp"

namespace shoal::manager {
namespace {

// A cluster of one node, and that node's view as its stream has told it.
struct StreamedView {
  explicit StreamedView(int services) {
    snapshot.apply(bootstrap({}, {}, live_context({})).value().batch);
    self = snapshot.all<Node>().begin()->first;
    stream = ViewStream{self};
    for (int i = 0; i < services; ++i) publish_service();
    view = std::get<protocol::WholeView>(stream.next(snapshot, 0, now).value()).view;
    now += 1min;
  }

  void commit(const Batch& batch) {
    const Revision previous = snapshot.revision();
    const Diff diff = snapshot.apply(batch);
    stream.note(plan::invalidation_of(snapshot, diff), previous);
  }

  void run(const Command& command) { commit(plan::execute(snapshot, command, live_context({})).value().batch); }

  void publish_service() {
    ServiceSpec spec{.name = random_id()};
    spec.task.container.image = "app";
    spec.endpoint = EndpointSpec{.ports = {{.target = 80}}};
    run(CreateService{spec});
  }

  // Returns whether the stream had an update to send.
  bool receive() {
    const auto message = stream.next(snapshot, 0, now);
    if (message) view = updated(std::move(view), std::get<ViewChanges>(*message));
    return message.has_value();
  }

  // Publishes services at one instant, until one is held back. Returns the number that were sent.
  int use_up_burst() {
    int sent = 0;
    for (publish_service(); sent < 100 && receive(); publish_service()) ++sent;
    return sent;
  }

  bool is_current() const { return !compare(view, plan::derive_view(snapshot, self)); }

  Snapshot snapshot;
  NodeId self;
  ViewStream stream{self};
  View view;
  Instant now;
};

// The entries that a node passes over, in all, while a service is published every millisecond.
std::size_t entries_passed_over(int services) {
  StreamedView node{0};
  std::size_t entries = 0;
  for (int i = 0; i < services; ++i, node.now += 1ms) {
    node.publish_service();
    if (node.receive()) entries += node.view.topology.load_balancers.size();
  }
  return entries;
}

TEST(ViewRateLimit, AQuietNodeGetsAFewUpdatesAtOnce) {
  StreamedView node{200};
  const int burst = node.use_up_burst();
  EXPECT_GE(burst, 8);
  EXPECT_LE(burst, 12);
  node.now += 1s;
  EXPECT_TRUE(node.receive());
  node.publish_service();
  EXPECT_TRUE(node.receive()) << "the burst is available again";
}

TEST(ViewRateLimit, ChangesThatAreHeldBackArriveTogetherAndDoNotCountAsApplied) {
  StreamedView node{200};
  node.use_up_burst();
  node.publish_service();
  const Revision current = node.snapshot.revision();
  node.stream.acknowledge(current);
  EXPECT_EQ(node.stream.confirmed(current), current - 2);
  EXPECT_FALSE(node.stream.has_updates(0, node.now));
  ASSERT_LE(node.stream.refresh_due_at(), node.now + view_update_interval(node.snapshot.all<Service>().size()));

  node.now = node.stream.refresh_due_at();
  EXPECT_TRUE(node.stream.has_updates(0, node.now));
  EXPECT_TRUE(node.receive());
  EXPECT_TRUE(node.is_current());
  EXPECT_EQ(node.stream.refresh_due_at(), Instant::max());
}

TEST(ViewRateLimit, DoesNotHoldBackTheNewsThatARevisionHasSettled) {
  StreamedView node{200};
  node.run(CreateNetwork{{.name = "shared", .attachable = true}});
  node.commit(plan::grant_lease(node.snapshot, node.self, {random_id()}, "shared", {}).value());
  const Revision granted = node.snapshot.revision();
  node.use_up_burst();
  EXPECT_TRUE(node.stream.has_updates(granted, node.now));
  EXPECT_EQ(std::get<protocol::Settled>(node.stream.next(node.snapshot, granted, node.now).value()).revision, granted);
}

TEST(ViewRateLimit, ANodesWorkGrowsInProportionToTheServices) {
  EXPECT_LE(entries_passed_over(1000), 12 * entries_passed_over(100));
}

TEST(ViewRateLimit, NoViewIsSoLargeThatItsNodeIsTakenForLagging) {
  EXPECT_LT(view_update_interval(1'000'000), LagTracker::max_lag / 4);
}

}  // namespace
}  // namespace shoal::manager

#include <gtest/gtest.h>

#include "manager/admission.hpp"
#include "manager/dispatcher/lag_tracker.hpp"
#include "manager/dispatcher/recent_refusals.hpp"
#include "manager/dispatcher/view_stream.hpp"
#include "manager/live_context.hpp"
#include "plan/allocator/leases.hpp"
#include "plan/commands/execute.hpp"
#include "plan/nodes/clock_offset.hpp"
#include "plan/nodes/leadership.hpp"
#include "plan/nodes/node_reports.hpp"
#include "plan/nodes/store_history.hpp"

namespace shoal::manager {
namespace {

class BootstrappedCluster : public testing::Test {
 protected:
  BootstrappedCluster() {
    const Bootstrap initial = *bootstrap({}, {}, live_context({}));
    snapshot.apply(initial.batch);
    founder = *protocol::principal_of(initial.credentials.certificate);
  }

  Result<protocol::Principal> take(const Result<IssuedCertificate>& issued) {
    if (!issued) return propagate(issued);
    snapshot.apply(issued->batch);
    return protocol::principal_of(issued->certified.certificate);
  }

  Result<protocol::Principal> join(const std::string& token,
                                   const protocol::PromotionCheckResult& promotion_check = {}) {
    const protocol::Join request{
        .token = token, .public_key = pki::generate_key()->public_key, .promotion_check = promotion_check};
    return take(admit(snapshot, request, Ipv4::of(192, 0, 2, 12), live_context({})));
  }

  void run(const Command& command) { snapshot.apply(plan::execute(snapshot, command, live_context({}))->batch); }

  void begin_term() { snapshot.apply(plan::begin_term(snapshot, live_context(snapshot))); }
  void write_something() { run(CreateBlob{.spec = {.name = random_id(), .data = {"x"}}}); }

  Snapshot snapshot;
  protocol::Principal founder;
};

TEST_F(BootstrappedCluster, EachTokenAdmitsInItsOwnRole) {
  const JoinTokens tokens = snapshot.cluster().tokens;
  EXPECT_TRUE(failed_with(join(""), ErrorKind::invalid));
  EXPECT_EQ(join(tokens.manager, {{"", 2377}, protocol::Fault{501, "no etcd"}}).error().message,
            "this node cannot be a manager: no etcd");
  EXPECT_EQ(snapshot.all<Node>().size(), 1);
  const auto worker = join(tokens.worker);
  EXPECT_EQ(worker->role, NodeRole::worker);
  EXPECT_FALSE(authorize(snapshot, *worker));
  const auto manager = join(tokens.manager, {{"", 2377}});
  EXPECT_EQ(manager->role, NodeRole::manager);
  EXPECT_EQ(snapshot.find(manager->node)->manager_address, (HostPort{"192.0.2.12", 2377}));
}

TEST_F(BootstrappedCluster, AManagerThatJoinsAgainReplacesItself) {
  const auto first = join(snapshot.cluster().tokens.manager, {{"", 2377}});
  const auto second = join(snapshot.cluster().tokens.manager, {{"", 2377}});
  EXPECT_EQ(first->node, second->node);
  EXPECT_TRUE(authorize(snapshot, *first));
  EXPECT_FALSE(authorize(snapshot, *second));

  snapshot.apply(plan::take_lead(snapshot, second->node, live_context({})));
  EXPECT_TRUE(failed_with(join(snapshot.cluster().tokens.manager, {{"", 2377}}), ErrorKind::conflict)) << "it is alive";
}

TEST_F(BootstrappedCluster, ARestoreShutsOutTheManagersButNotAWorkerThatHasRenewedSince) {
  const auto replaced = join(snapshot.cluster().tokens.worker);
  const auto manager = join(snapshot.cluster().tokens.manager, {{"", 2377}});
  const Snapshot backup = snapshot;
  plan::Context later = live_context({});
  later.now += 1h;
  const auto renewed = take(renew(snapshot, *replaced, pki::generate_key()->public_key, later));

  snapshot = backup;
  EXPECT_TRUE(authorize(snapshot, *renewed));
  snapshot.apply(recover(backup, {.manager_address = HostPort{"192.0.2.9", 2377}}, later)->batch);
  EXPECT_FALSE(authorize(snapshot, *renewed));
  EXPECT_TRUE(authorize(snapshot, *manager)->removed);
}

TEST_F(BootstrappedCluster, AnOlderCopyThatHasRunAcceptsALostRenewalButNoReplacedKey) {
  const auto replaced = join(snapshot.cluster().tokens.worker);
  plan::Context later = live_context({});
  later.now += std::chrono::days{1};
  const auto recorded = take(renew(snapshot, *replaced, pki::generate_key()->public_key, later));
  Node silent = *snapshot.find(recorded->node);
  silent.keys = {recorded->key_digest};
  silent.status.state = NodeState::ready;
  snapshot.apply(plan::record_node(snapshot, silent, later));
  const Snapshot copy = snapshot;
  plan::Context forgotten = later;
  forgotten.now += 1h;
  const auto lost = take(renew(snapshot, *recorded, pki::generate_key()->public_key, forgotten));

  // The copy is started a week later, and its cluster time goes on where it stopped.
  snapshot = copy;
  later.now += 1s;
  later.clock_offset = std::chrono::days{7};
  snapshot.apply(plan::record_clock_offset(snapshot, later.now, later));
  later.now += 5min;
  silent.status.state = NodeState::down;
  snapshot.apply(plan::record_node(snapshot, silent, later));
  later.now += 2h;
  snapshot.apply(plan::begin_epoch(snapshot, founder.node, later));
  EXPECT_FALSE(authorize(snapshot, *lost));
  EXPECT_TRUE(authorize(snapshot, *replaced));
}

TEST_F(BootstrappedCluster, ARecoveryAcceptsALostRenewalFromAClockThatWasSetBack) {
  const auto recorded = join(snapshot.cluster().tokens.worker);
  plan::Context later = live_context({});
  later.clock_offset = -std::chrono::days{7};
  snapshot.apply(plan::record_clock_offset(snapshot, later.now, later));
  const Snapshot copy = snapshot;
  later.now += 1min;
  const auto lost = take(renew(snapshot, *recorded, pki::generate_key()->public_key, later));

  snapshot = copy;
  Node silent = *snapshot.find(recorded->node);
  silent.status.state = NodeState::down;
  snapshot.apply(plan::record_node(snapshot, silent, later));
  snapshot.apply(plan::begin_epoch(snapshot, founder.node, later));
  EXPECT_FALSE(authorize(snapshot, *lost));
}

TEST_F(BootstrappedCluster, ARenewalThatIsLostLocksNobodyOut) {
  const auto lost = take(renew(snapshot, founder, pki::generate_key()->public_key, live_context({})));
  EXPECT_FALSE(authorize(snapshot, founder));
  const auto second = take(renew(snapshot, founder, pki::generate_key()->public_key, live_context({})));
  EXPECT_FALSE(authorize(snapshot, *second));
  EXPECT_FALSE(authorize(snapshot, *lost)->removed) << "refused, but not told to drop its tasks";
}

TEST_F(BootstrappedCluster, ANodeIsBelievedOnlyAboutItsOwnLeases) {
  const NodeId worker = join(snapshot.cluster().tokens.worker)->node;
  run(CreateNetwork{{.name = "shared", .attachable = true}});
  const LeaseId lease{random_id()};
  snapshot.apply(*plan::grant_lease(snapshot, worker, lease, "shared", {}));
  const Ipv4 address = snapshot.find(lease)->address->address;

  EXPECT_TRUE(plan::grant_lease(snapshot, worker, lease, "shared", {})->empty()) << "asking twice";
  EXPECT_FALSE(plan::grant_lease(snapshot, founder.node, lease, "shared", {}));
  EXPECT_TRUE(plan::record_guests(snapshot, founder.node, {{lease, std::nullopt}}).empty());
  run(RemoveNode{to_string(worker)});
  EXPECT_FALSE(snapshot.addresses().is_held(address));
}

TEST_F(BootstrappedCluster, AViewStreamDoesNotTakeAnOldAcknowledgementForCatchingUp) {
  run(CreateNetwork{{.name = "later"}});
  ViewStream view_stream{founder.node};
  EXPECT_FALSE(view_stream.has_applied_any());
  view_stream.next(snapshot, 0, Instant{});
  view_stream.acknowledge(snapshot.revision() - 1);
  EXPECT_FALSE(view_stream.has_applied_any());
  view_stream.acknowledge(snapshot.revision());
  EXPECT_TRUE(view_stream.has_applied_any());
}

TEST_F(BootstrappedCluster, AViewStreamSendsTheWholeViewAndThenOnlyWhatChanged) {
  ViewStream view_stream{founder.node};
  EXPECT_TRUE(std::holds_alternative<protocol::WholeView>(*view_stream.next(snapshot, 0, Instant{})));
  EXPECT_EQ(view_stream.confirmed(1), 0);
  view_stream.acknowledge(1);

  run(CreateBlob{.spec = {.name = "unused", .data = {"x"}}});
  view_stream.note({.needs_full_resync = true}, 1);
  EXPECT_EQ(view_stream.confirmed(2), 1) << "until its view has been looked at";
  EXPECT_FALSE(view_stream.next(snapshot, 0, Instant{}));
  EXPECT_EQ(view_stream.confirmed(2), 2) << "a change that it need not hear of does not wait for it";

  std::ignore = join(snapshot.cluster().tokens.worker);
  plan::ViewInvalidation invalidation;
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (id != founder.node) invalidation.peers.insert(id);
  }
  view_stream.note(invalidation, 2);
  view_stream.acknowledge(99);
  EXPECT_EQ(std::get<ViewChanges>(*view_stream.next(snapshot, 0, Instant{})).changed.topology.peers.size(), 1);
  EXPECT_EQ(view_stream.confirmed(3), 2) << "it cannot acknowledge ahead of what it was sent";
  view_stream.acknowledge(3);
  EXPECT_EQ(view_stream.confirmed(3), 3);
}

TEST_F(BootstrappedCluster, AnOlderCopyOfTheStoreStaysKnownAfterItsRevisionHasCaughtUp) {
  begin_term();
  const Snapshot copy = snapshot;
  const ViewVersion at_the_copy = plan::view_version_of(snapshot);
  write_something();
  const ViewVersion in_the_same_term = plan::view_version_of(snapshot);
  begin_term();
  const ViewVersion in_a_later_term = plan::view_version_of(snapshot);
  for (const ViewVersion& seen : {at_the_copy, in_the_same_term, in_a_later_term})
    EXPECT_FALSE(plan::has_lost_writes_of(snapshot, seen));

  snapshot = copy;
  for (int restart = 0; restart < 5; ++restart) {
    begin_term();
    write_something();
    EXPECT_FALSE(plan::has_lost_writes_of(snapshot, at_the_copy));
    EXPECT_TRUE(plan::has_lost_writes_of(snapshot, in_the_same_term));
    EXPECT_TRUE(plan::has_lost_writes_of(snapshot, in_a_later_term));
  }

  snapshot.apply(plan::mark_rolled_back(snapshot));
  snapshot.apply(plan::begin_epoch(snapshot, founder.node, live_context(snapshot)));
  EXPECT_FALSE(snapshot.cluster().is_rolled_back);
  EXPECT_FALSE(plan::has_lost_writes_of(snapshot, in_a_later_term));
}

TEST_F(BootstrappedCluster, ANodeWhoseTermIsNoLongerListedIsNotTakenForAhead) {
  begin_term();
  const ViewVersion long_ago = plan::view_version_of(snapshot);
  for (int election = 0; election < 150; ++election) begin_term();
  EXPECT_EQ(snapshot.cluster().terms.size(), 100);
  EXPECT_FALSE(plan::has_lost_writes_of(snapshot, long_ago));

  const ViewVersion lately = plan::view_version_of(snapshot);
  Cluster cluster = snapshot.cluster();
  cluster.terms.clear();  // As when a leader of 0.1.0 writes the record.
  Batch batch;
  batch.put(std::move(cluster));
  snapshot.apply(batch);
  begin_term();
  EXPECT_FALSE(plan::has_lost_writes_of(snapshot, lately));
}

TEST_F(BootstrappedCluster, ACloneIsReportedOnlyWhileItKeepsDialling) {
  RecentRefusals refusals;
  const Instant start;
  EXPECT_TRUE(refusals.note(founder.node, RefusalCause::duplicate, "192.0.2.13", start));
  EXPECT_TRUE(refusals.findings(snapshot).empty());
  EXPECT_FALSE(refusals.note(founder.node, RefusalCause::duplicate, "192.0.2.13", start + 2s));
  refusals.expire(start + 9s);
  EXPECT_EQ(refusals.findings(snapshot).size(), 1);
  EXPECT_FALSE(refusals.contains(founder.node, RefusalCause::rolled_back));
  refusals.expire(start + 1min);
  EXPECT_TRUE(refusals.findings(snapshot).empty());
}

TEST(LagTracker, ANodeLagsOnlyWhileItFailsToReachOneRevision) {
  const NodeId node{"node"};
  LagTracker lags;
  Revision current = 1;
  for (; current < 20; ++current) lags.advance(node, current - 1, current, 1s);
  EXPECT_FALSE(lags.is_lagging(node, current - 2)) << "it is always behind, but keeps up";

  const Revision stuck_at = current - 2;
  lags.advance(node, stuck_at, current, 1s);
  EXPECT_FALSE(lags.is_lagging(node, stuck_at));
  lags.advance(node, stuck_at, current, 1s);
  EXPECT_TRUE(lags.is_lagging(node, stuck_at));
  EXPECT_TRUE(lags.is_lagging(node, 0)) << "nor is it waited for in a new session";
  EXPECT_FALSE(lags.is_lagging(node, current));
}

}  // namespace
}  // namespace shoal::manager

#include <gtest/gtest.h>

#include "manager/admission.hpp"
#include "manager/dispatcher/view_stream.hpp"
#include "manager/live_context.hpp"
#include "plan/allocator/leases.hpp"
#include "plan/commands/execute.hpp"
#include "plan/nodes/leadership.hpp"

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
  view_stream.next(snapshot, 0);
  view_stream.acknowledge(snapshot.revision() - 1);
  EXPECT_FALSE(view_stream.has_applied_any());
  view_stream.acknowledge(snapshot.revision());
  EXPECT_TRUE(view_stream.has_applied_any());
}

TEST_F(BootstrappedCluster, AViewStreamSendsTheWholeViewAndThenOnlyWhatChanged) {
  ViewStream view_stream{founder.node};
  EXPECT_TRUE(std::holds_alternative<protocol::WholeView>(*view_stream.next(snapshot, 0)));
  EXPECT_EQ(view_stream.confirmed(1), 0);
  view_stream.acknowledge(1);

  run(CreateBlob{.spec = {.name = "unused", .data = {"x"}}});
  view_stream.note({.needs_full_resync = true}, 1);
  EXPECT_EQ(view_stream.confirmed(2), 1) << "until its view has been looked at";
  EXPECT_FALSE(view_stream.next(snapshot, 0));
  EXPECT_EQ(view_stream.confirmed(2), 2) << "a change that it need not hear of does not wait for it";

  std::ignore = join(snapshot.cluster().tokens.worker);
  plan::ViewInvalidation invalidation;
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (id != founder.node) invalidation.peers.insert(id);
  }
  view_stream.note(invalidation, 2);
  view_stream.acknowledge(99);
  EXPECT_EQ(std::get<ViewChanges>(*view_stream.next(snapshot, 0)).changed.topology.peers.size(), 1);
  EXPECT_EQ(view_stream.confirmed(3), 2) << "it cannot acknowledge ahead of what it was sent";
  view_stream.acknowledge(3);
  EXPECT_EQ(view_stream.confirmed(3), 3);
}

}  // namespace
}  // namespace shoal::manager

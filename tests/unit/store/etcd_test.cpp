#include "store/etcd_server.hpp"
#include "store/replica.hpp"
#include "store/store.hpp"
#include "store/support.hpp"

namespace shoal::store {
namespace {

// A real etcd, alone.
struct Rig {
  Async<> start(EtcdStart how) {
    server.reset();
    server = *EtcdServer::start(place, how);
    const auto serving = co_await server->until_serving();
    EXPECT_TRUE(serving) << serving.error().message;
  }

  Async<std::unique_ptr<Backend>> claim() {
    const auto claimed = co_await etcd.claim(place.name);
    co_return open_etcd(etcd, *claimed, [this] { ++failures; });
  }

  testing::ScratchFolder dir;
  EtcdMemberConfig place{"one", dir.path() + "/data", dir.path()};
  Etcd etcd = place.client();
  std::unique_ptr<EtcdServer> server;
  int failures = 0;
};

Async<> etcd_keeps_the_backend_contract() {
  Rig rig;
  co_await rig.start(EtcdStart::found);
  const auto backend = co_await rig.claim();
  co_await write_the_contract(*backend);
  co_await rig.start(EtcdStart::resume);
  const auto reopened = co_await rig.claim();
  co_await read_the_contract(*reopened);
}
TEST(Etcd, KeepsTheBackendContract) { testing::run(etcd_keeps_the_backend_contract()); }

Async<> fences() {
  Rig rig;
  co_await rig.start(EtcdStart::found);
  const auto deposed = co_await rig.claim();
  const auto leader = co_await rig.claim();
  const std::vector<Entry> stale{{"key", "stale"}};
  const std::vector<Entry> fresh{{"key", "fresh"}};
  const auto taken = co_await leader->commit(fresh);
  const auto refused = co_await deposed->commit(stale);
  const auto loaded = co_await leader->load();
  EXPECT_TRUE(taken);
  EXPECT_TRUE(failed_with(refused, ErrorKind::unavailable));
  EXPECT_EQ(rig.failures, 1);
  EXPECT_EQ(loaded, fresh);
}
TEST(Etcd, ADeposedLeaderCannotWrite) { testing::run(fences()); }

Async<> manages_members() {
  Rig rig;
  co_await rig.start(EtcdStart::found);
  const auto status = co_await rig.etcd.status();
  EXPECT_EQ(status->leader, status->self);
  EXPECT_GT(status->size_in_use, 0);
  auto adding = rig.etcd.add_learner("two");
  const auto learner = co_await adding;
  const auto members = co_await rig.etcd.members();
  EXPECT_EQ(members->size(), 2);
  for (const Etcd::ClusterMember& member : *members) {
    EXPECT_EQ(member.id, member.is_learner ? *learner : status->self);
    EXPECT_EQ(member.name, member.is_learner ? "two" : "one");
  }
  const auto removed = co_await rig.etcd.remove(*learner);
  const auto refused = co_await rig.etcd.promote(*learner);
  EXPECT_TRUE(removed);
  EXPECT_EQ(refused.error().message, "a call to etcd failed: etcdserver: member not found");
}
TEST(Etcd, ManagesMembersAndGivesEtcdsReasonForARefusal) { testing::run(manages_members()); }

Async<> never_starts_afresh() {
  const Rig rig;
  const auto server = *EtcdServer::start(rig.place, EtcdStart::resume);
  const auto serving = co_await server->until_serving();
  EXPECT_TRUE(serving.error().message.starts_with("etcd stopped: ")) << serving.error().message;
  EXPECT_FALSE(rig.place.has_data());
}
TEST(Etcd, DoesNotResumeAsAnEmptyCluster) { testing::run(never_starts_afresh()); }

Async<> follow(Replica& replica) { co_await replica.follow(); }

Async<> replicates() {
  Rig rig;
  co_await rig.start(EtcdStart::found);
  auto backend = co_await rig.claim();
  Store store{std::move(backend), toy_cipher(), {}};
  Batch first = putting_node("a");
  first.put(Cluster{.id = {"cluster"}});
  store.stage(first);
  co_await store.commit();

  std::vector<std::string> changes;
  Replica replica{rig.etcd, toy_cipher(), [&changes](const Diff& diff) {
                    for (const auto& change : diff.of<Node>())
                      changes.push_back((change.after ? "+" : "-") + to_string(change.latest().id));
                  }};
  io::Job following{follow(replica)};
  co_await replica.catch_up();
  store.stage(putting_node("b"));
  co_await store.commit();
  co_await replica.catch_up();
  EXPECT_EQ(replica.snapshot()->revision(), 2);

  following = {};
  Batch missed;
  missed.erase(NodeId{"a"});
  store.stage(missed);
  co_await store.commit();
  following = io::Job{follow(replica)};
  co_await replica.catch_up();
  EXPECT_EQ(changes, (std::vector<std::string>{"+b", "-a"}));
}
TEST(Replica, HearsOfEveryChangeEvenOneThatItMissed) { testing::run(replicates()); }

// Eleven records of 1 MiB, which is more than etcd 3.4 can reread as one entry.
Batch putting_large_nodes() {
  Batch batch;
  for (int number = 0; number < 11; ++number)
    batch.put(Node{.id = {fmt::format("large-{}", number)}, .description = {.hostname = std::string(1 << 20, 'x')}});
  return batch;
}

// A store that holds a cluster and the node "old", with a replica that follows it.
struct FollowedRig : Rig {
  Async<> fill() {
    co_await start(EtcdStart::found);
    auto backend = co_await claim();
    store.emplace(std::move(backend), toy_cipher(), Snapshot{});
    Batch first = putting_node("old");
    first.put(Cluster{.id = {"cluster"}});
    store->stage(first);
    co_await store->commit();
    following = io::Job{follow(replica)};
    co_await replica.catch_up();
    Batch large = putting_large_nodes();
    large.erase(NodeId{"old"});
    store->stage(large);
  }

  std::optional<Store> store;
  std::vector<std::size_t> changes;  // How many nodes each change was about.
  Replica replica{etcd, toy_cipher(), [this](const Diff& diff) { changes.push_back(diff.of<Node>().size()); }};
  io::Job following;
};

Async<> commit_staged(Store& store) { co_await store.commit(); }

Async<> survives_a_large_commit() {
  FollowedRig rig;
  co_await rig.fill();
  const auto committed = co_await rig.store->commit();
  EXPECT_TRUE(committed);
  co_await rig.replica.catch_up();
  EXPECT_EQ(rig.changes, (std::vector<std::size_t>{0, 12}));
  rig.following = {};
  co_await rig.start(EtcdStart::resume);
  const auto loaded = co_await rig.etcd.load();
  EXPECT_EQ(loaded->entries.size(), 13);
}
TEST(Etcd, ALargeCommitShowsAtOnceAndSurvivesARestart) { testing::run(survives_a_large_commit()); }

Async<> finishes_an_interrupted_commit() {
  FollowedRig rig;
  co_await rig.fill();
  const std::string header{header_key};
  const auto before = co_await rig.etcd.last_change_of(header);
  {
    // The header changes with the first of three parts.
    const io::Job committing{commit_staged(*rig.store)};
    auto latest = before;
    while (latest == before) latest = co_await rig.etcd.last_change_of(header);
  }
  const auto partial = co_await rig.etcd.load();
  EXPECT_TRUE(partial ? partial->entries.size() == 13 : failed_with(partial, ErrorKind::conflict));

  co_await rig.claim();
  const auto whole = co_await rig.etcd.load();
  EXPECT_EQ(whole->entries.size(), 13);
  co_await rig.replica.catch_up();
  EXPECT_EQ(rig.changes, (std::vector<std::size_t>{0, 12}));
  EXPECT_EQ(rig.replica.snapshot()->find(NodeId{"old"}), nullptr);
}
TEST(Etcd, TheNextLeaderFinishesAnInterruptedCommit) { testing::run(finishes_an_interrupted_commit()); }

}  // namespace
}  // namespace shoal::store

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

  testing::ScratchFolder folder;
  EtcdPlace place{"one", folder.path() + "/data", folder.path()};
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

}  // namespace
}  // namespace shoal::store

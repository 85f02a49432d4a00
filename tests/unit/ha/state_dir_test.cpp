#include "ha/state_dir.hpp"

#include "../support.hpp"
#include "ha/manager_node.hpp"

namespace shoal::ha {
namespace {

Bytes key_of(char letter) { return {std::string(32, letter)}; }

Batch putting_cluster(const std::string& name) {
  Batch batch;
  batch.put(Cluster{.id = {"cluster"}, .spec = {.name = name}});
  return batch;
}

struct VaultRig {
  void write(const std::string& name) const {
    EXPECT_TRUE(io::make_dir(io::parent_dir(path(name))));
    EXPECT_TRUE(io::replace_file(path(name), "content"));
  }
  std::string path(std::string_view name) const { return fmt::format("{}/{}", dir.path(), name); }

  testing::ScratchFolder dir;
  io::Worker worker;
  StateDir state_dir{dir.path(), dir.path() + "/run", worker};
};

Async<> spares_foreign_dirs() {
  VaultRig rig;
  const std::vector<std::string> files{"store/state.db", "etcd/member/snap/db", "etcd.copy/notes"};
  for (const std::string& file : files) rig.write(file);
  auto creating = rig.state_dir.create_sqlite(key_of('a'), {});
  const auto created = co_await creating;
  const auto cleared = co_await rig.state_dir.clear_etcd();
  EXPECT_TRUE(failed_with(created, ErrorKind::conflict) && failed_with(cleared, ErrorKind::conflict));
  co_await rig.state_dir.remove_sqlite();
  co_await rig.state_dir.remove_etcd();
  for (const std::string& file : files) EXPECT_EQ(io::read_file(rig.path(file)), "content");
}
TEST(StateDir, DeletesNoDirThatItDidNotMake) { testing::run(spares_foreign_dirs()); }

Async<> adopts(std::optional<bool> is_replicated, std::string survivor) {
  VaultRig rig;
  rig.write("store/state.db");
  rig.write("etcd/member/snap/db");
  co_await rig.state_dir.adopt_store(is_replicated);
  co_await rig.state_dir.adopt_store(std::nullopt);
  co_await rig.state_dir.remove_sqlite();
  co_await rig.state_dir.remove_etcd();
  EXPECT_EQ(io::list_dir(rig.dir.path()), std::vector{survivor});
}
TEST(StateDir, AdoptsOnlyTheUnmarkedDirThatHoldsTheStore) {
  testing::run(adopts(false, "etcd"));
  testing::run(adopts(true, "store"));
  testing::run(adopts(std::nullopt, "etcd"));
}

// The key that the store turns out to be sealed with; empty if the configuration has no key that opens it.
Async<Bytes> key_that_opens(StateDir& state_dir, ManagerConfig config) {
  const Keyring keyring = config.keyring();
  const auto store = co_await state_dir.open_sqlite(keyring);
  co_return store ? keyring.in_use() : Bytes{};
}

Async<> replaces_the_key() {
  VaultRig rig;
  const Bytes old_key = key_of('a');
  const Bytes new_key = key_of('b');
  Snapshot state;
  state.apply(putting_cluster("before"));
  Batch untouched;
  untouched.put(Node{.id = {"node"}});
  state.apply(untouched);
  co_await rig.state_dir.create_sqlite(old_key, state);
  const ManagerConfig earlier{.store_key = old_key};
  const ManagerConfig later{.store_key = new_key};
  ManagerConfig during = earlier;
  during.add_store_key(new_key);

  Bytes found = co_await key_that_opens(rig.state_dir, during);
  EXPECT_EQ(found, old_key) << "after a crash before the commit";
  {
    const Keyring keyring = during.keyring();
    auto store = co_await rig.state_dir.open_sqlite(keyring);
    store->stage_cipher(cipher_for(new_key));
    store->stage(putting_cluster("after"));
    co_await store->commit();
  }
  found = co_await key_that_opens(rig.state_dir, during);
  EXPECT_EQ(found, new_key) << "after a crash that follows the commit";
  found = co_await key_that_opens(rig.state_dir, later);
  EXPECT_EQ(found, new_key) << "no record is left under the old key";
  found = co_await key_that_opens(rig.state_dir, earlier);
  EXPECT_TRUE(found.empty());
}
TEST(StateDir, OpensOnEitherSideOfAChangeOfKey) { testing::run(replaces_the_key()); }

}  // namespace
}  // namespace shoal::ha

#include "store/store.hpp"

#include "store/support.hpp"

namespace shoal::store {
namespace {

Async<Result<Store>> open_in(const testing::ScratchFolder& dir) {
  return Store::open(*open_sqlite(dir.path() + "/state.db"), toy_cipher());
}

Async<> keeps_the_backend_contract() {
  const testing::ScratchFolder dir;
  const std::string path = dir.path() + "/state.db";
  {
    const auto backend = *open_sqlite(path);
    co_await write_the_contract(*backend);
  }
  const auto reopened = *open_sqlite(path);
  co_await read_the_contract(*reopened);
}
TEST(Sqlite, KeepsTheBackendContract) { testing::run(keeps_the_backend_contract()); }

TEST(Sqlite, RefusesAFileThatIsNoDatabase) {
  const testing::ScratchFolder dir;
  const std::string path = dir.path() + "/state.db";
  ASSERT_TRUE(io::replace_file(path, std::string(4096, 'x')));
  EXPECT_EQ(open_sqlite(path).error().message, path + ": file is not a database");
}

// Each value fills a page, so that a commit leaves the pages of the other records out of the write-ahead log.
Async<> put_pages(Backend& backend, std::string keys, char filler) {
  std::vector<Entry> entries;
  for (const char key : keys) entries.push_back({std::string(1, key), key + std::string(3000, filler)});
  auto writing = backend.commit(std::move(entries));
  const auto written = co_await writing;
  EXPECT_TRUE(written);
}

Async<> refuses_an_older_file_under_a_newer_log() {
  const testing::ScratchFolder dir;
  const std::string path = dir.path() + "/state.db";
  const std::string mixed = dir.path() + "/mixed.db";
  auto backend = *open_sqlite(path);
  co_await put_pages(*backend, "abc", '1');
  backend.reset();
  EXPECT_TRUE(io::replace_file(mixed, *io::read_file(path)));
  backend = *open_sqlite(path);
  co_await put_pages(*backend, "a", '2');
  backend.reset();
  backend = *open_sqlite(path);
  co_await put_pages(*backend, "c", '3');
  EXPECT_TRUE(io::replace_file(mixed + "-wal", *io::read_file(path + "-wal")));

  const auto intact = co_await backend->load();
  EXPECT_TRUE(intact);
  backend = *open_sqlite(mixed);
  const auto loaded = co_await backend->load();
  EXPECT_EQ(loaded ? "" : loaded.error().message,
            fmt::format("{0} fails its checksum, as when it is older than {0}-wal", mixed));
}
TEST(Sqlite, RefusesAnOlderFileUnderANewerLog) { testing::run(refuses_an_older_file_under_a_newer_log()); }

Async<> shows_only_what_is_durable() {
  const testing::ScratchFolder dir;
  {
    auto store = co_await open_in(dir);
    store->stage(putting_node("a"));
    store->stage(putting_node("b"));
    EXPECT_EQ(store->draft().all<Node>().size(), 2);
    EXPECT_TRUE(store->durable().all<Node>().empty());
    const auto diff = co_await store->commit();
    EXPECT_EQ(diff->of<Node>().size(), 2);
    store->stage(putting_node("never committed"));
  }
  const auto store = co_await open_in(dir);
  EXPECT_EQ(store->durable().revision(), 2);
  EXPECT_EQ(store->durable().all<Node>().size(), 2);
  EXPECT_EQ(store->durable().find(NodeId{"b"})->description.hostname, "host of b");
}
TEST(Store, ShowsAndKeepsOnlyWhatWasCommitted) { testing::run(shows_only_what_is_durable()); }

struct FullDisk final : Backend {
  Async<Result<std::vector<Entry>>> load() override { co_return std::vector<Entry>{}; }
  Async<Result<>> commit(std::vector<Entry> /*entries*/) override { co_return fail(ErrorKind::internal, "disk full"); }
};

Async<> rolls_back() {
  auto opening = Store::open(std::make_unique<FullDisk>(), toy_cipher());
  auto store = co_await opening;
  store->stage(putting_node("a"));
  const auto committed = co_await store->commit();
  EXPECT_EQ(committed.error().message, "the change could not be stored, and was not made: disk full");
  EXPECT_TRUE(store->draft().all<Node>().empty());
  EXPECT_EQ(store->draft().revision(), 0);
}
TEST(Store, AFailedCommitLeavesNoTrace) { testing::run(rolls_back()); }

TEST(Records, RefuseRatherThanLoadAPart) {
  const Entry header{"header", R"({"Format":1,"Revision":7})"};
  const std::pair<std::vector<Entry>, const char*> cases[] = {
      {{{"header", R"({"Format":99})"}}, "it has format 99, and this Shoal reads up to format 5; upgrade Shoal"},
      {{{"node/a", "node/a|{}"}}, "it has no format version, so Shoal did not write it"},
      {{header, {"node/a", "node/b|{}"}}, "record node/a: damaged"},
      {{header, {"comet/a", "comet/a|{}"}}, "record comet/a: it is of no known kind"}};
  for (const auto& [entries, message] : cases) EXPECT_EQ(from_entries(entries, toy_cipher()).error().message, message);
}

}  // namespace
}  // namespace shoal::store

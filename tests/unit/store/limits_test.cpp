#include "store/etcd_checks.hpp"
#include "store/support.hpp"
#include "store/transactions.hpp"

namespace shoal::store {
namespace {

TEST(Transactions, CountKeysAndRemovalsAndPutBeforeTheyRemove) {
  std::vector<Entry> entries{{"blueprint/old", std::nullopt}, {"task/new", "value"}, {"blueprint/new", "value"}};
  for (int number = 0; number < 5000; ++number) entries.push_back({fmt::format("task/{:01000}", number), std::nullopt});
  const auto parts = *split_into_transactions(entries);
  ASSERT_EQ(parts.size(), 2);
  EXPECT_EQ(parts.front().size() + parts.back().size(), entries.size());
  EXPECT_EQ(parts.front().front().key, "blueprint/new");
  EXPECT_EQ(parts.back().back().key, "blueprint/old");
}

TEST(Transactions, RefuseARecordThatEtcdCouldNotReread) {
  const auto parts = split_into_transactions({{"service/a", std::string(max_record_size, 'x')}});
  EXPECT_TRUE(failed_with(parts, ErrorKind::too_large));
}

TEST(Records, NoCommandGrowsAnObjectBeyondATransaction) {
  Batch batch;
  batch.put(Node{.id = {"a"}, .description = {.hostname = std::string(max_transaction_size, 'x')}});
  Snapshot snapshot;
  EXPECT_TRUE(failed_with(check_record_sizes(batch, snapshot), ErrorKind::too_large));
  snapshot.apply(batch);
  EXPECT_TRUE(check_record_sizes(batch, snapshot)) << "one that is that large already can still be edited";
}

TEST(EtcdVersion, ThoseThatCorruptDataAreRefused) {
  const auto accept = [](std::string_view version) {
    return accept_etcd_version(fmt::format("etcd Version: {}\nGit SHA: none\n", version));
  };
  for (const char* version : {"3.4.22", "3.4.23", "3.5.6", "3.5.16", "3.6.0-rc.1"}) EXPECT_TRUE(accept(version));
  for (const char* version : {"3.3.25", "3.4.9", "3.4.21", "3.5.0", "3.5.2", "3.5.5", "3.5", "new", ""})
    EXPECT_TRUE(failed_with(accept(version), ErrorKind::unsupported)) << version;
  EXPECT_FALSE(accept_etcd_version(""));
}

TEST(EtcdVersion, OneOfAnEarlierSeriesThanTheClusterIsToldWhichToInstall) {
  const auto cluster = cluster_version_in(*Json::parse(R"({"determined-cluster-version":"3.5"})"));
  ASSERT_TRUE(cluster);
  EXPECT_TRUE(cluster == cluster_version_in(*Json::parse(R"({"remote-member-cluster-version":"3.5.0"})")));
  EXPECT_FALSE(cluster_version_in(*Json::parse(R"({"cluster-version":"3.5"})")));
  EXPECT_TRUE(check_etcd_is_recent_enough({3, 5, 6}, *cluster));
  EXPECT_TRUE(check_etcd_is_recent_enough({3, 4, 23}, *cluster).error().message.contains("3.5.6 or a later 3.5"));
  EXPECT_TRUE(check_etcd_is_recent_enough({3, 5, 16}, {3, 6, 0}).error().message.contains("3.6.0 or a later 3.6"));
}

TEST(EtcdLog, AnOversizedEntryIsToldFromDamage) {
  const testing::ScratchFolder dir;
  const std::string file = dir.path() + "/member/wal/0-0.wal";
  ASSERT_TRUE(io::make_dir(io::parent_dir(file)));
  const std::string small_frame{
      "\x03\0\0\0\0\0\0\x85"
      "abc\0\0\0\0\0",
      16};
  const std::string ten_mib{"\0\0\xa0\0\0\0\0\0", 8};
  ASSERT_TRUE(io::replace_file(file, small_frame + ten_mib + "cut short"));
  EXPECT_TRUE(check_etcd_can_read_log(dir.path(), {3, 4, 23}));
  ASSERT_TRUE(io::replace_file(file, small_frame + ten_mib + std::string(std::size_t{10} << 20, 'x')));
  EXPECT_TRUE(failed_with(check_etcd_can_read_log(dir.path(), {3, 4, 23}), ErrorKind::too_large));
  EXPECT_TRUE(check_etcd_can_read_log(dir.path(), {3, 5, 6}));
}

}  // namespace
}  // namespace shoal::store

#include <gmock/gmock.h>

#include "../support.hpp"
#include "ha/state_dir.hpp"

namespace shoal::ha {
namespace {

using ::testing::HasSubstr;

constexpr std::size_t sqlite_page_size = 4096;
constexpr std::size_t stored_nodes = 150;  // Enough for an index of several pages.

struct DamagedStoreRig {
  Async<> create() {
    Batch batch;
    batch.put(Cluster{.id = {"cluster"}});
    for (std::size_t count = 0; count < stored_nodes; ++count) batch.put(Node{.id = {random_id()}});
    Snapshot state;
    state.apply(batch);
    auto creating = state_dir.create_sqlite(key, state);
    co_await creating;
    intact = *io::read_file(path);
  }

  // Why a store with this content does not open, which must leave it unchanged. Empty if it opens in full.
  Async<std::string> error_with(std::string content) {
    EXPECT_TRUE(io::replace_file(path, content));
    const Keyring keyring{{key}};
    const auto store = co_await state_dir.open_sqlite(keyring);
    EXPECT_EQ(state_dir.is_sqlite_unusable(), !store);
    EXPECT_TRUE(io::read_file(path) == content);
    if (!store) co_return store.error().message;
    EXPECT_EQ(store->durable().all<Node>().size(), stored_nodes);
    co_return "";
  }

  testing::ScratchFolder dir;
  io::Worker worker;
  StateDir state_dir{dir.path(), dir.path() + "/run", worker};
  std::string path = dir.path() + "/store/state.db";
  Bytes key{std::string(32, 'k')};
  std::string intact;
};

Async<> names_each_damage() {
  DamagedStoreRig rig;
  co_await rig.create();
  std::vector<std::pair<std::string, std::string>> cases;
  cases.emplace_back("", "is empty");
  cases.emplace_back(std::string(sqlite_page_size, 'x'), "is not a SQLite database");
  cases.emplace_back(rig.intact.substr(0, 5000), "is cut short");
  cases.emplace_back(rig.intact.substr(0, 2 * sqlite_page_size), "has damaged or missing pages");
  cases.emplace_back("\xEF\xBB\xBF" + rig.intact, "was changed as if it were text");
  cases.emplace_back(rig.intact + "\r\n", "was changed as if it were text");
  for (const auto& entry : cases) {
    const std::string error = co_await rig.error_with(entry.first);
    EXPECT_THAT(error, HasSubstr(entry.second));
    EXPECT_THAT(error, HasSubstr("shoal restore"));
  }
  const std::string none = co_await rig.error_with(rig.intact);
  EXPECT_EQ(none, "");
  rig.key.data[0] = 'x';
  const std::string foreign = co_await rig.error_with(rig.intact);
  EXPECT_THAT(foreign, HasSubstr("sealed with another key than the one in node.json"));
}
TEST(DamagedStore, IsNamedAndLeftAsItIs) { testing::run(names_each_damage()); }

Async<> never_opens_in_part() {
  DamagedStoreRig rig;
  co_await rig.create();
  std::string errors;
  for (std::size_t page = 0; page < rig.intact.size(); page += sqlite_page_size) {
    // The page's type, its count of cells, and the end of its last cell.
    for (std::size_t field = 0; field < 3; ++field) {
      std::string content = rig.intact;
      --content[page + (field < 2 ? 4 * field : sqlite_page_size - 1)];
      const std::string error = co_await rig.error_with(content);
      errors += error;
    }
  }
  EXPECT_THAT(errors, HasSubstr("has damaged or missing pages"));
  EXPECT_THAT(errors, HasSubstr("its table and its index disagree"));
  EXPECT_THAT(errors, HasSubstr("is damaged in 1 of its 151 records"));
}
TEST(DamagedStore, NeverOpensInPart) { testing::run(never_opens_in_part()); }

}  // namespace
}  // namespace shoal::ha

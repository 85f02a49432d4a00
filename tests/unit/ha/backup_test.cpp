#include "ha/backup.hpp"

#include <gtest/gtest.h>

#include "pki/token.hpp"

namespace shoal::ha {
namespace {

Snapshot state_with(const std::string& unlock_key) {
  Batch batch;
  batch.put(Cluster{.id = {"cluster"}, .unlock_key = unlock_key});
  batch.put(Blob{.id = {"password"}, .spec = {.data = {std::string{"\0\n\xff", 3}}}});
  Snapshot state;
  state.apply(batch, 7);
  return state;
}

TEST(Backup, GivesBackTheWholeState) {
  const Snapshot state = state_with("");
  const Snapshot restored = read_backup(write_backup(state), "").value();
  EXPECT_EQ(restored.revision(), 7);
  EXPECT_TRUE(difference(state, restored).empty());
}

TEST(Backup, OpensOnlyToTheUnlockKeyUnderAutolock) {
  const std::string key = pki::generate_unlock_key();
  const std::string file = write_backup(state_with(key));
  EXPECT_EQ(check_backup(file), Protection::autolock);
  EXPECT_TRUE(failed_with(read_backup(file, ""), ErrorKind::invalid));
  EXPECT_TRUE(failed_with(read_backup(file, pki::generate_unlock_key()), ErrorKind::unauthorized));
  EXPECT_EQ(read_backup(file, key).value().cluster().unlock_key, key);
}

TEST(Backup, NoCutOrChangedByteGivesAnotherState) {
  const Snapshot state = state_with("");
  const std::string file = write_backup(state);
  for (std::size_t at = 0; at < file.size(); ++at) {
    EXPECT_FALSE(check_backup(file.substr(0, at))) << at;
    std::string changed = file;
    changed[at] ^= 1;
    const auto read = read_backup(changed, "");  // Base64 has a few bits to spare.
    EXPECT_TRUE(!read || difference(state, *read).empty()) << at;
  }
  EXPECT_FALSE(check_backup(file + "\n"));
}

}  // namespace
}  // namespace shoal::ha

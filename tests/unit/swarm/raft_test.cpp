#include <gmock/gmock.h>
#include <sodium.h>

#include <boost/crc.hpp>
#include <protozero/pbf_writer.hpp>
#include <variant>

#include "pki/openssl.hpp"
#include "swarm/raft/store.hpp"

namespace shoal::swarm {
namespace {

using testing::HasSubstr;

std::string raft_key() { return std::string(32, 'k'); }  // NOLINT(modernize-return-braced-init-list)

std::string message(const std::vector<std::pair<std::uint32_t, std::variant<std::uint64_t, std::string>>>& fields) {
  std::string bytes;
  protozero::pbf_writer writer{bytes};
  for (const auto& [tag, value] : fields) {
    if (const auto* text = std::get_if<std::string>(&value)) {
      writer.add_bytes(tag, *text);
    } else {
      writer.add_uint64(tag, std::get<std::uint64_t>(value));
    }
  }
  return bytes;
}

std::string sealed(const std::string& plain) {
  const std::string nonce(crypto_secretbox_NONCEBYTES, 'n');
  std::string box(plain.size() + crypto_secretbox_MACBYTES, '\0');
  crypto_secretbox_easy(pki::as_writable_bytes(box), pki::as_bytes(plain), plain.size(), pki::as_bytes(nonce),
                        pki::as_bytes(raft_key()));
  return message({{1, 1U}, {2, box}, {3, nonce}});
}

std::string secret(const std::string& id, const std::string& data) {
  return message({{1, id}, {2, message({{1, message({{1, 7U}})}})}, {3, message({{2, data}})}});
}

using Crc32c = boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true>;

class Raft : public testing::Test {
 protected:
  Raft() { begin_file(); }

  void begin_file() {
    files_.wal.emplace_back();
    add_record(4, "");
  }

  void write_secret(std::uint64_t index, const std::string& id, const std::string& data, std::uint64_t action = 1) {
    const std::string request = message({{2, message({{1, action}, {7, secret(id, data)}})}});
    add_record(2, message({{3, index}, {4, sealed(request)}}));
  }

  void commit(std::uint64_t index) { add_record(3, message({{3, index}})); }

  void take_snapshot(std::uint64_t index, const std::string& id, const std::string& data) {
    const std::string store = message({{3, message({{6, secret(id, data)}})}});
    const std::string snapshot = message({{1, sealed(store)}, {2, message({{2, index}})}});
    Crc32c crc;
    crc.process_bytes(snapshot.data(), snapshot.size());
    files_.snapshot = message({{1, crc.checksum()}, {2, snapshot}});
  }

  Result<RaftStates> read(const RaftKeys& keys = {"another", raft_key()}) const {
    const auto log = read_raft_log(files_);
    return log ? replay(*log, keys) : propagate(log);
  }

  static std::string data_in(const RaftStore& store) {
    std::string all;
    for (const auto& [id, object] : store.secrets) all += fmt::format("{}={} ", id, object.secret);
    return all;
  }

  RaftFiles files_;

 private:
  void add_record(std::uint64_t type, const std::string& data) {
    crc_.process_bytes(data.data(), data.size());
    const std::string record = message({{1, type}, {2, crc_.checksum()}, {3, data}});
    const std::uint64_t padding = (8 - record.size() % 8) % 8;
    const std::uint64_t header = record.size() | (padding != 0 ? (0x80 | padding) << 56 : 0);
    files_.wal.back() += std::string{reinterpret_cast<const char*>(&header), 8} + record + std::string(padding, '\0');
  }

  Crc32c crc_;
};

TEST_F(Raft, ReplaysTheEntriesAfterTheSnapshotAcrossFiles) {
  write_secret(1, "old", "dropped");
  begin_file();
  write_secret(2, "a", "in the snapshot");
  take_snapshot(2, "a", "1");
  write_secret(3, "b", "2");
  begin_file();
  write_secret(4, "c", "3");
  write_secret(5, "b", "", 3);
  commit(5);
  files_.wal.back() += std::string(100, '\0');
  EXPECT_EQ(data_in(read().value().committed), "a=1 c=3 ");
  files_.wal.erase(files_.wal.begin());  // Swarm removes the files that a snapshot covers.
  EXPECT_EQ(read().value().committed.secrets.at("c").version, 7);
}

TEST_F(Raft, KeepsUncommittedEntriesApartAndDropsOverwrittenOnes) {
  write_secret(1, "a", "1");
  commit(1);
  write_secret(2, "b", "of a deposed leader");
  write_secret(3, "c", "likewise");
  write_secret(2, "d", "4");
  const RaftStates states = read().value();
  EXPECT_EQ(data_in(states.committed), "a=1 ");
  EXPECT_EQ(data_in(states.appended), "a=1 d=4 ");
}

TEST_F(Raft, RefusesALogWithAGapOrWithoutItsCommittedEntries) {
  write_secret(1, "a", "1");
  commit(2);
  EXPECT_THAT(read().error().message, HasSubstr("ends before its last committed entry"));
  write_secret(3, "b", "2");
  EXPECT_THAT(read().error().message, HasSubstr("lacks the entries before 3"));
}

TEST_F(Raft, RefusesAnotherKeyAndFips) {
  write_secret(1, "a", "1");
  EXPECT_TRUE(failed_with(read({std::string(32, 'x')}), ErrorKind::unauthorized));
  EXPECT_THAT(unseal_record(message({{1, 2U}}), {}).error().message, HasSubstr("FIPS"));
}

// Damage may also hide the end of the log, which only the comparison with the API shows.
TEST_F(Raft, NeverGivesWrongDataForADamagedOrTruncatedFile) {
  take_snapshot(1, "a", "1");
  write_secret(2, "b", "2");
  commit(2);
  for (std::string* file : {&files_.snapshot, &files_.wal.back()}) {
    const std::string intact = *file;
    for (std::size_t at = 0; at < intact.size(); ++at) {
      std::string flipped = intact;
      flipped[at] = static_cast<char>(~flipped[at]);
      for (const std::string& damaged : {flipped, intact.substr(0, at)}) {
        *file = damaged;
        if (const auto states = read()) {
          EXPECT_THAT(data_in(states->appended), testing::AnyOf("a=1 ", "a=1 b=2 "));
        }
      }
    }
    *file = intact;
  }
}

}  // namespace
}  // namespace shoal::swarm

#include "swarm/raft/log.hpp"

#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include "base/protobuf.hpp"

namespace shoal::swarm {
namespace {

// The names and numbers are those of etcd's snap.proto, record.proto and raft.proto.
namespace etcd {

using protobuf::Tag;

struct SnapshotFile {
  std::uint32_t crc = 0;
  std::string_view data;

  static constexpr auto tags() { return std::tuple{Tag{1, &SnapshotFile::crc}, Tag{2, &SnapshotFile::data}}; }
};

struct SnapshotMetadata {
  std::uint64_t index = 0;

  static constexpr auto tags() { return std::tuple{Tag{2, &SnapshotMetadata::index}}; }
};

struct Snapshot {
  std::string_view data;
  SnapshotMetadata metadata;

  static constexpr auto tags() { return std::tuple{Tag{1, &Snapshot::data}, Tag{2, &Snapshot::metadata}}; }
};

struct Record {
  enum class Type : std::uint64_t { unknown, metadata, entry, hard_state, crc, snapshot };

  Type type = Type::unknown;
  std::uint32_t crc = 0;
  std::string_view data;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &Record::type}, Tag{2, &Record::crc}, Tag{3, &Record::data}};
  }
};

struct Entry {
  enum class Type : std::uint64_t { normal, conf_change };

  Type type = Type::normal;
  std::uint64_t index = 0;
  std::string_view data;

  static constexpr auto tags() { return std::tuple{Tag{1, &Entry::type}, Tag{3, &Entry::index}, Tag{4, &Entry::data}}; }
};

struct HardState {
  std::uint64_t commit = 0;

  static constexpr auto tags() { return std::tuple{Tag{3, &HardState::commit}}; }
};

}  // namespace etcd

// Continues a CRC-32C from an earlier value, as Go's crc32.Update does.
std::uint32_t update_crc(std::uint32_t earlier, std::string_view data) {
  std::uint32_t remainder = 0;  // Boost takes it with its bits in reverse order.
  for (int bit = 0; bit < 32; ++bit) remainder = remainder << 1 | (~earlier >> bit & 1U);
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc{remainder};
  crc.process_bytes(data.data(), data.size());
  return crc.checksum();
}

// Takes one frame's record off the front of a file. Empty at the file's end.
Result<std::string_view> take_record(std::string_view& file) {
  constexpr std::size_t header_size = 8;
  constexpr int size_bits = 56;
  if (file.empty()) return "";
  if (file.size() < header_size) return fail(ErrorKind::invalid, "the log is truncated");
  const std::uint64_t header = boost::endian::load_little_u64(reinterpret_cast<const unsigned char*>(file.data()));
  const std::uint64_t size = header & ((std::uint64_t{1} << size_bits) - 1);
  const std::uint64_t padding = header >> size_bits & 7U;
  if (size + padding > file.size() - header_size) return fail(ErrorKind::invalid, "the log is truncated");
  const std::string_view record = file.substr(header_size, size);
  file.remove_prefix(header_size + size + padding);
  return record;
}

class LogReader {
 public:
  Result<> read_snapshot(std::string_view file) {
    const auto wrapper = protobuf::decode<etcd::SnapshotFile>(file);
    if (!wrapper) return propagate(wrapper);
    if (wrapper->crc != update_crc(0, wrapper->data))
      return fail(ErrorKind::invalid, "the snapshot fails its checksum");
    const auto snapshot = protobuf::decode<etcd::Snapshot>(wrapper->data);
    if (!snapshot) return propagate(snapshot);
    log_.snapshot = snapshot->data;
    log_.commit_index = snapshot_index_ = snapshot->metadata.index;
    return {};
  }

  Result<> read_wal(std::string_view file) {
    while (true) {
      const auto bytes = take_record(file);
      if (!bytes) return propagate(bytes);
      if (bytes->empty()) return {};
      const auto record = protobuf::decode<etcd::Record>(*bytes);
      if (!record) return propagate(record);
      if (auto read = read_record(*record); !read) return read;
    }
  }

  Result<RaftLog> finish() && {
    if (log_.commit_index - snapshot_index_ > log_.entries.size())
      return fail(ErrorKind::invalid, "the log ends before its last committed entry");
    return std::move(log_);
  }

 private:
  Result<> read_record(const etcd::Record& record) {
    using enum etcd::Record::Type;
    if (record.type == crc && crc_ == 0) crc_ = record.crc;
    crc_ = update_crc(crc_, record.data);
    if (crc_ != record.crc) return fail(ErrorKind::invalid, "a record of the log fails its checksum");
    if (record.type == entry) return read_entry(record.data);
    if (record.type == hard_state) return read_hard_state(record.data);
    return {};
  }

  Result<> read_hard_state(std::string_view bytes) {
    const auto state = protobuf::decode<etcd::HardState>(bytes);
    if (!state) return propagate(state);
    log_.commit_index = std::max(log_.commit_index, state->commit);
    return {};
  }

  // A new leader overwrites the entries that were not committed, so an entry replaces all from its index on.
  Result<> read_entry(std::string_view bytes) {
    const auto entry = protobuf::decode<etcd::Entry>(bytes);
    if (!entry) return propagate(entry);
    const std::uint64_t index = entry->index;
    const std::uint64_t position = index > snapshot_index_ ? index - snapshot_index_ - 1 : 0;
    if (position > log_.entries.size()) return fail(ErrorKind::invalid, "the log lacks the entries before {}", index);
    log_.entries.resize(position);
    const bool is_normal = entry->type == etcd::Entry::Type::normal;
    if (index > snapshot_index_) log_.entries.push_back({index, is_normal ? entry->data : ""});
    return {};
  }

  RaftLog log_;
  std::uint64_t snapshot_index_ = 0;
  std::uint32_t crc_ = 0;
};

}  // namespace

Result<RaftLog> read_raft_log(const RaftFiles& files) {
  LogReader reader;
  if (const auto read = reader.read_snapshot(files.snapshot); !read) return propagate(read);
  for (const std::string& file : files.wal) {
    if (const auto read = reader.read_wal(file); !read) return propagate(read);
  }
  return std::move(reader).finish();
}

}  // namespace shoal::swarm

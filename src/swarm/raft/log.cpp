#include "swarm/raft/log.hpp"

#include <boost/crc.hpp>
#include <boost/endian/conversion.hpp>

#include "swarm/raft/protobuf.hpp"

namespace shoal::swarm {
namespace {

enum class RecordType : std::uint64_t { metadata = 1, entry, hard_state, crc, snapshot };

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
    const auto wrapper = Message::parse(file);
    if (!wrapper) return propagate(wrapper);
    if (wrapper->number(1) != update_crc(0, wrapper->bytes(2)))
      return fail(ErrorKind::invalid, "the snapshot fails its checksum");
    const auto snapshot = wrapper->nested({2});
    const auto metadata = wrapper->nested({2, 2});
    if (!metadata) return propagate(metadata);
    log_.snapshot = snapshot->bytes(1);
    log_.commit_index = snapshot_index_ = metadata->number(2);
    return {};
  }

  Result<> read_wal(std::string_view file) {
    while (true) {
      const auto bytes = take_record(file);
      if (!bytes) return propagate(bytes);
      if (bytes->empty()) return {};
      const auto record = Message::parse(*bytes);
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
  Result<> read_record(const Message& record) {
    const RecordType type{record.number(1)};
    if (type == RecordType::crc && crc_ == 0) crc_ = static_cast<std::uint32_t>(record.number(2));
    crc_ = update_crc(crc_, record.bytes(3));
    if (crc_ != record.number(2)) return fail(ErrorKind::invalid, "a record of the log fails its checksum");
    if (type != RecordType::entry && type != RecordType::hard_state) return {};
    const auto content = record.nested({3});
    if (!content) return propagate(content);
    if (type == RecordType::entry) return add_entry(*content);
    log_.commit_index = std::max(log_.commit_index, content->number(3));
    return {};
  }

  // A new leader overwrites the entries that were not committed, so an entry replaces all from its index on.
  Result<> add_entry(const Message& entry) {
    const std::uint64_t index = entry.number(3);
    const std::uint64_t position = index > snapshot_index_ ? index - snapshot_index_ - 1 : 0;
    if (position > log_.entries.size()) return fail(ErrorKind::invalid, "the log lacks the entries before {}", index);
    log_.entries.resize(position);
    const bool is_normal = entry.number(1) == 0;
    if (index > snapshot_index_) log_.entries.push_back({index, is_normal ? entry.bytes(4) : ""});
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

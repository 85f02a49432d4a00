// SQLite cannot tell whether a write-ahead log belongs to the file beside it. An older file under a newer log can be
// well formed, and hold records of both times. So each commit also stores a checksum of all records.
#include <sqlite3.h>

#include <boost/crc.hpp>
#include <utility>

#include "io/async/worker.hpp"
#include "store/backend.hpp"

namespace shoal::store {
namespace {

using Connection = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;
using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

// With a write-ahead log, FULL syncs once for each commit. The exclusive lock keeps any other process out.
constexpr const char* set_up = R"(
  PRAGMA locking_mode = EXCLUSIVE;
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY NOT NULL, value BLOB NOT NULL);
)";

// A commit runs this, since opening changes no existing file. A writer that does not keep the checksum removes it.
constexpr const char* set_up_checksum = R"(
  CREATE TABLE IF NOT EXISTS checksum (value INTEGER NOT NULL);
  CREATE TRIGGER IF NOT EXISTS outdate_checksum AFTER UPDATE ON records BEGIN DELETE FROM checksum; END;
)";

// The checksum is the exclusive or of these. A sealed value begins with a random nonce, so its start identifies it.
std::uint32_t fingerprint(std::string_view value) {
  constexpr std::size_t prefix_size = 16;
  boost::crc_32_type crc;
  crc.process_bytes(value.data(), std::min(value.size(), prefix_size));
  return crc.checksum();
}

std::uint32_t checksum_of(const std::vector<Entry>& entries) {
  std::uint32_t checksum = 0;
  for (const Entry& entry : entries) checksum ^= fingerprint(*entry.value);
  return checksum;
}

bool is_lack_of_space(int cause) {
#ifdef EDQUOT
  if (cause == EDQUOT) return true;
#endif
  return cause == ENOSPC;
}

// The blocking calls.
class Database {
 public:
  Database(Connection connection, std::string path) : connection_(std::move(connection)), path_(std::move(path)) {}

  Result<> execute(const char* sql) const {
    if (sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK) return last_error();
    return {};
  }

  Result<std::vector<Entry>> load() const {
    const Statement select = prepare("SELECT key, value FROM records ORDER BY key");
    if (!select) return last_error();
    std::vector<Entry> entries;
    int status = SQLITE_OK;
    while ((status = sqlite3_step(select.get())) == SQLITE_ROW)
      entries.push_back({column(select, 0), column(select, 1)});
    if (status != SQLITE_DONE) return last_error();
    // The query above follows the index, in which a damaged page can hide records without any error.
    const Statement count = prepare("SELECT count(rowid) FROM records NOT INDEXED");
    if (!count || sqlite3_step(count.get()) != SQLITE_ROW) return last_error();
    if (std::cmp_not_equal(sqlite3_column_int64(count.get(), 0), entries.size()))
      return fail(ErrorKind::internal, "{} has damaged pages: its table and its index disagree", path_);
    if (const auto stored = stored_checksum(); stored && *stored != checksum_of(entries))
      return fail(ErrorKind::internal, "{0} fails its checksum, as when it is older than {0}-wal", path_);
    return entries;
  }

  Result<> commit(const std::vector<Entry>& entries) const {
    auto outcome = execute("BEGIN IMMEDIATE");
    if (outcome) outcome = execute(set_up_checksum);
    if (outcome) outcome = write(entries);
    if (outcome) outcome = execute("COMMIT");
    if (!outcome && sqlite3_errcode(connection_.get()) == SQLITE_CORRUPT) {
      outcome.error().message +=
          "; before the daemon stops, save the state from its memory with `shoal backup FILE`, and then run `docker "
          "swarm leave --force` and `shoal restore FILE`";
    }
    if (!outcome) std::ignore = execute("ROLLBACK");  // SQLite may have rolled back by itself.
    if (outcome) set_checkpoint_on_close(true);
    return outcome;
  }

  // Closing normally merges the write-ahead log into the file, and deletes it. That is off until the first commit, so
  // that a store which turns out to be unusable is left as it was found.
  void set_checkpoint_on_close(bool is_on) const {
    sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_on ? 0 : 1, nullptr);
  }

 private:
  Statement prepare(const char* sql) const {
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr);
    return {statement, sqlite3_finalize};
  }

  static std::string column(const Statement& row, int index) {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(row.get(), index));
    return {data, data + sqlite3_column_bytes(row.get(), index)};
  }

  // A store of Shoal 0.1.0 has none.
  std::optional<std::uint32_t> stored_checksum() const {
    const Statement select = prepare("SELECT value FROM checksum");
    if (!select || sqlite3_step(select.get()) != SQLITE_ROW) return std::nullopt;
    return static_cast<std::uint32_t>(sqlite3_column_int64(select.get(), 0));
  }

  Result<std::uint32_t> current_checksum() const {
    if (const auto stored = stored_checksum()) return *stored;
    const auto entries = load();
    if (!entries) return propagate(entries);
    return checksum_of(*entries);
  }

  // 0 if there is no such record.
  Result<std::uint32_t> stored_fingerprint(const Statement& select, const std::string& key) const {
    sqlite3_bind_text64(select.get(), 1, key.data(), key.size(), SQLITE_STATIC, SQLITE_UTF8);
    const int status = sqlite3_step(select.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) return last_error();
    const std::uint32_t found = status == SQLITE_ROW ? fingerprint(column(select, 0)) : 0;
    sqlite3_reset(select.get());
    return found;
  }

  Result<> write(const std::vector<Entry>& entries) const {
    auto checksum = current_checksum();
    if (!checksum) return propagate(checksum);
    const Statement get = prepare("SELECT value FROM records WHERE key = ?");
    const Statement put = prepare("INSERT INTO records VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value");
    const Statement erase = prepare("DELETE FROM records WHERE key = ?");
    if (!get || !put || !erase) return last_error();
    for (const auto& [key, value] : entries) {
      const auto replaced = stored_fingerprint(get, key);
      if (!replaced) return propagate(replaced);
      *checksum ^= *replaced ^ (value ? fingerprint(*value) : 0);
      sqlite3_stmt* statement = value ? put.get() : erase.get();
      sqlite3_bind_text64(statement, 1, key.data(), key.size(), SQLITE_STATIC, SQLITE_UTF8);
      if (value) sqlite3_bind_blob64(statement, 2, value->data(), value->size(), SQLITE_STATIC);
      if (sqlite3_step(statement) != SQLITE_DONE) return last_error();
      sqlite3_reset(statement);
    }
    return execute(fmt::format("REPLACE INTO checksum (rowid, value) VALUES (1, {})", *checksum).c_str());
  }

  Failure last_error() const {
    // Space that runs out in a sync, or a quota, is only an I/O error to SQLite.
    const int code = sqlite3_errcode(connection_.get());
    const int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(connection_.get()) : 0;
    const bool is_full = code == SQLITE_FULL || is_lack_of_space(cause);
    const std::string_view message = sqlite3_errmsg(connection_.get());
    if (code == SQLITE_CORRUPT) return fail(ErrorKind::internal, "{} has damaged or missing pages: {}", path_, message);
    if (code == SQLITE_BUSY)
      return fail(ErrorKind::unavailable, "{}: {}; stop the program that has it open", path_, message);
    if (is_full) return fail(ErrorKind::unavailable, "{}: {}; free some space on that disk", path_, message);
    return fail(ErrorKind::internal, "{}: {}", path_, message);
  }

  Connection connection_;
  std::string path_;
};

class SqliteBackend final : public Backend {
 public:
  explicit SqliteBackend(Database database) : database_(std::move(database)) {}

  Async<Result<std::vector<Entry>>> load() override {
    return worker_.run([this] { return database_.load(); });
  }

  Async<Result<>> commit(std::vector<Entry> entries) override {
    return worker_.run([this, entries = std::move(entries)] { return database_.commit(entries); });
  }

  Async<Result<>> erase_history() override {
    return worker_.run([this] { return database_.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"); });
  }

 private:
  Database database_;
  io::Worker worker_;
};

}  // namespace

Result<std::unique_ptr<Backend>> open_sqlite(const std::string& path) {
  sqlite3* handle = nullptr;
  const int status = sqlite3_open_v2(path.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  Database database{Connection{handle, sqlite3_close}, path};
  if (status != SQLITE_OK) return fail(ErrorKind::internal, "{}: {}", path, sqlite3_errstr(status));
  database.set_checkpoint_on_close(false);
  if (const auto ready = database.execute(set_up); !ready) return propagate(ready);
  return std::make_unique<SqliteBackend>(std::move(database));
}

}  // namespace shoal::store

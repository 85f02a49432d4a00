// The stand-in for a lone manager's SQLite.
#include "simulation/stored_object.hpp"
#include "store/backend.hpp"

namespace shoal::simulation {
namespace {

// A crash can fall before a commit is durable, or between that and its answer.
class SqliteBackend final : public store::Backend {
 public:
  using Records = std::map<std::string, std::string>;

  explicit SqliteBackend(const std::string& path) : records_(open_stored_object<Records>(path)) {}

  Async<Result<std::vector<store::Entry>>> load() override {
    std::vector<store::Entry> entries;
    entries.reserve(records_.size());
    for (const auto& [key, value] : records_) entries.push_back({key, value});
    co_return entries;
  }

  Async<Result<>> commit(std::vector<store::Entry> entries) override {
    co_await pause(1ms, 60ms);
    if (this_host().is_disk_full) co_return fail(ErrorKind::internal, "the disk is full");
    for (auto& [key, value] : entries) {
      records_.erase(key);
      if (value) records_.emplace(key, std::move(*value));
    }
    co_await pause(1ms, 20ms);
    co_return {};
  }

 private:
  Records& records_;
};

}  // namespace
}  // namespace shoal::simulation

shoal::Result<std::unique_ptr<shoal::store::Backend>> shoal::store::open_sqlite(const std::string& path) {
  return std::make_unique<simulation::SqliteBackend>(path);
}

shoal::Result<> shoal::store::check_sqlite_file(const std::string& path) {
  if (!io::exists(path)) return fail(ErrorKind::not_found, "{} is missing", path);
  return {};
}

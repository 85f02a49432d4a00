#include "store/replica.hpp"

#include <algorithm>

#include "store/transactions.hpp"

namespace shoal::store {
namespace {

constexpr Duration retry_interval = 50ms;

Batch without_unchanged(const Batch& batch, const Snapshot& snapshot) {
  Batch changed;
  for_each_kind([&]<class T>() {
    for (const auto& [id, object] : batch.writes<T>()) {
      const T* known = snapshot.find(id);
      if (!object) changed.erase(id);
      if (object && (known == nullptr || *known != *object)) changed.put(*object);
    }
  });
  return changed;
}

}  // namespace

Async<Result<>> Replica::follow() {
  Result<> readable;
  const std::function<Result<>(Etcd::Records)> take = [&](const Etcd::Records& records) {
    return readable = take_commit(records);
  };
  while (readable) {
    auto records = co_await etcd_.load();
    // A store that is still being filled has no header.
    const bool is_loaded = records && std::ranges::count(records->entries, header_key, &Entry::key) > 0;
    if (is_loaded) readable = take_all(*std::exchange(records, {}));
    if (is_loaded && readable) co_await etcd_.watch(seen_, take);
    co_await io::sleep_for(retry_interval);
  }
  co_return readable;
}

Result<> Replica::take_all(const Etcd::Records& records) {
  auto loaded = from_entries(records.entries, cipher_);
  if (!loaded) return propagate(loaded);
  if (loaded->all<Cluster>().size() != 1) return fail(ErrorKind::invalid, "it holds no cluster");
  Diff diff;
  if (snapshot_) {
    diff = snapshot_->apply(difference(*snapshot_, *loaded), loaded->revision());
    snapshot_->set_clock(loaded->clock());
  } else {
    snapshot_ = std::move(*loaded);
  }
  advance(diff, records.revision);
  return {};
}

Result<> Replica::take_commit(const Etcd::Records& records) {
  for (const Entry& entry : records.entries) followed_size_ += encoded_size(entry);
  auto commit = read_commit(records.entries, cipher_);
  if (!commit) return propagate(commit);
  // The commit that replaces the store's key rewrites every record, and listeners should hear only of real changes.
  if (!commit->batch.writes<Cluster>().empty()) commit->batch = without_unchanged(commit->batch, *snapshot_);
  snapshot_->set_clock(commit->clock);
  advance(snapshot_->apply(commit->batch, commit->revision), records.revision);
  return {};
}

void Replica::advance(const Diff& diff, EtcdRevision revision) {
  seen_ = revision;
  advanced_.notify_all();
  on_change_(diff);
}

Async<> Replica::catch_up() {
  const std::string key{header_key};
  auto latest = co_await etcd_.last_change_of(key);
  while (!latest) {
    co_await io::sleep_for(retry_interval);
    latest = co_await etcd_.last_change_of(key);
  }
  while (!snapshot_ || seen_ < *latest) co_await advanced_.wait();
}

Async<> Replica::until_revision(Revision revision) {
  while (!snapshot_ || snapshot_->revision() < revision) co_await advanced_.wait();
}

}  // namespace shoal::store

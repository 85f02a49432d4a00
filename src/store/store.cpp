#include "store/store.hpp"

#include "base/log.hpp"
#include "io/async/loop.hpp"

namespace shoal::store {
namespace {

constexpr Duration checkpoint_interval = 1min;

// For a state that has no cluster time yet. Its timestamps are of a wall clock, which may have been set back since.
ClusterClock start_clock(const Snapshot& snapshot) {
  Timestamp latest = io::wall_time();
  for_each_kind([&]<class T>() {
    if constexpr (requires(T object) { object.meta; }) {
      for (const auto& [id, object] : snapshot.all<T>()) latest = std::max(latest, object->meta.updated_at);
    }
  });
  return ClusterClock::reading(latest, io::now());
}

}  // namespace

Store::Store(std::unique_ptr<Backend> backend, Cipher cipher, const Snapshot& loaded)
    : backend_(std::move(backend)),
      cipher_(std::move(cipher)),
      durable_(loaded),
      draft_(loaded),
      checkpoint_due_(io::now() + checkpoint_interval) {
  if (!loaded.clock()) durable_.set_clock(start_clock(loaded));
  draft_.set_clock(durable_.clock());
}

Async<Result<Store>> Store::open(std::unique_ptr<Backend> backend, Cipher cipher) {
  const auto entries = co_await backend->load();
  if (!entries) co_return propagate(entries);
  const auto loaded = from_entries(*entries, cipher);
  if (!loaded) co_return propagate(loaded);
  co_return Store{std::move(backend), std::move(cipher), *loaded};
}

Diff Store::stage(const Batch& batch) {
  if (batch.empty()) return {};
  staged_.merge(batch);
  return draft_.apply(batch);
}

Async<Result<Diff>> Store::commit() {
  if (staged_.empty() && io::now() < checkpoint_due_) co_return Diff{};
  checkpoint_due_ = io::now() + checkpoint_interval;
  const Batch batch = std::exchange(staged_, {});
  const Revision revision = draft_.revision();
  const std::optional<Cipher> new_cipher = std::exchange(staged_cipher_, {});
  Batch everything;
  if (new_cipher) {
    everything = difference({}, draft_);
    everything.merge(batch);
  }
  auto entries = to_entries(new_cipher ? everything : batch, draft_, new_cipher ? *new_cipher : cipher_);
  const auto written = co_await backend_->commit(std::move(entries));
  if (written && new_cipher) {
    cipher_ = *new_cipher;
    const auto erased = co_await backend_->erase_history();
    if (!erased) log::warning("records sealed with the store's former key remain on disk: {}", erased.error().message);
  }
  if (written) co_return durable_.apply(batch, revision);
  staged_ = {};
  staged_cipher_.reset();
  draft_ = durable_;
  if (written.error().kind != ErrorKind::timed_out)
    co_return propagate(written, "the change could not be stored, and was not made");
  co_return fail(ErrorKind::unavailable, "the change may or may not have been stored ({}); check, and retry",
                 written.error().message);
}

Async<Result<>> Store::move(Mover mover) {
  auto entries = co_await backend_->load();
  if (!entries) co_return propagate(entries);
  auto moving = mover(std::move(*entries));
  auto next = co_await moving;
  if (!next) co_return propagate(next);
  backend_ = std::move(*next);
  co_return {};
}

}  // namespace shoal::store

#include "store/store.hpp"

#include "base/log.hpp"

namespace shoal::store {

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
  if (staged_.empty()) co_return Diff{};
  const Batch batch = std::exchange(staged_, {});
  const Revision revision = draft_.revision();
  const std::optional<Cipher> new_cipher = std::exchange(staged_cipher_, {});
  Batch everything;
  if (new_cipher) {
    everything = difference({}, draft_);
    everything.merge(batch);
  }
  auto entries = to_entries(new_cipher ? everything : batch, revision, new_cipher ? *new_cipher : cipher_);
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

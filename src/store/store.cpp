#include "store/store.hpp"

namespace shoal::store {

Async<Result<Store>> Store::open(std::unique_ptr<Backend> backend, Cipher cipher) {
  const auto entries = co_await backend->load();
  if (!entries) co_return pass_on(entries);
  const auto loaded = from_entries(*entries, cipher);
  if (!loaded) co_return pass_on(loaded);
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
  auto entries = to_entries(batch, revision, cipher_);
  const auto written = co_await backend_->commit(std::move(entries));
  if (written) co_return durable_.apply(batch, revision);
  staged_ = {};
  draft_ = durable_;
  co_return pass_on(written, "the change could not be stored, and was not made");
}

}  // namespace shoal::store

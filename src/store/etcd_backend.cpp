#include "store/etcd.hpp"

namespace shoal::store {
namespace {

class EtcdBackend final : public Backend {
 public:
  EtcdBackend(Etcd etcd, EtcdRevision claim, std::function<void()> on_failure)
      : etcd_(std::move(etcd)), claim_(claim), on_failure_(std::move(on_failure)) {}

  Async<Result<std::vector<Entry>>> load() override {
    auto records = co_await etcd_.load();
    if (!records) co_return propagate(records);
    co_return std::move(records->entries);
  }

  Async<Result<>> commit(std::vector<Entry> entries) override {
    if (has_failed_) co_return fail(ErrorKind::unavailable, "this manager no longer leads; try again");
    auto committed = co_await etcd_.commit(std::move(entries), claim_);
    has_failed_ = !committed;
    if (has_failed_) on_failure_();
    co_return committed;
  }

 private:
  Etcd etcd_;
  EtcdRevision claim_;
  std::function<void()> on_failure_;
  bool has_failed_ = false;
};

}  // namespace

std::unique_ptr<Backend> open_etcd(Etcd etcd, EtcdRevision claim, std::function<void()> on_failure) {
  return std::make_unique<EtcdBackend>(std::move(etcd), claim, std::move(on_failure));
}

}  // namespace shoal::store

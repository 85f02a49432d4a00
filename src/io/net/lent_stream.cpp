#include "io/net/lent_stream.hpp"

#include "io/async/job.hpp"
#include "io/async/sync.hpp"

namespace shoal::io {
namespace {

// Only the LoopThread touches this.
struct Loan {
  StreamPtr stream;
  Promise<> returned;
  JobGroup operations;
};

// Only the control thread touches this. It keeps the result of a read whose caller was cancelled.
struct Inbox {
  bool is_reading = false;
  std::optional<Result<std::string>> arrived;
  Condition has_arrived;
};

Async<> read_for_borrower(Stream& stream, std::shared_ptr<Inbox> inbox) {
  auto data = co_await stream.read();
  post_to_control_thread([inbox, data = std::move(data)]() mutable {
    inbox->is_reading = false;
    inbox->arrived = std::move(data);
    inbox->has_arrived.notify_all();
  });
}

Async<> write_for_borrower(Stream& stream, std::string data, Promise<Result<>> written) {
  const auto outcome = co_await stream.write(std::move(data));
  post_to_control_thread([written, outcome] { written.set(outcome); });
}

class BorrowedStream final : public Stream {
 public:
  BorrowedStream(const LoopThread& owner, std::weak_ptr<Loan> loan, HostPort local, HostPort remote)
      : owner_(owner), loan_(std::move(loan)), local_(std::move(local)), remote_(std::move(remote)) {}
  ~BorrowedStream() override {
    post_to_owner([](Loan& loan) { loan.returned.set({}); });
  }

  Async<Result<std::string>> read() override {
    while (!inbox_->arrived) {
      if (!std::exchange(inbox_->is_reading, true))
        post_to_owner([inbox = inbox_](Loan& loan) { loan.operations.spawn(read_for_borrower(*loan.stream, inbox)); });
      co_await inbox_->has_arrived.wait();
    }
    co_return *std::exchange(inbox_->arrived, std::nullopt);
  }

  Async<Result<>> write(std::string data) override {
    const Future<Result<>> written;
    post_to_owner([data = std::move(data), promise = written.promise()](Loan& loan) mutable {
      loan.operations.spawn(write_for_borrower(*loan.stream, std::move(data), promise));
    });
    auto outcome = co_await written;
    co_return outcome;
  }

  void finish_writing() override {
    post_to_owner([](Loan& loan) { loan.stream->finish_writing(); });
  }
  void abort() override {
    post_to_owner([](Loan& loan) { loan.stream->abort(); });
  }
  void keep_alive() override {
    post_to_owner([](Loan& loan) { loan.stream->keep_alive(); });
  }
  HostPort local_address() const override { return local_; }
  HostPort remote_address() const override { return remote_; }

 private:
  void post_to_owner(std::function<void(Loan&)> action) const {
    owner_.post([weak = loan_, action = std::move(action)] {
      if (const auto loan = weak.lock()) action(*loan);
    });
  }

  const LoopThread& owner_;
  std::weak_ptr<Loan> loan_;
  HostPort local_;
  HostPort remote_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
};

}  // namespace

Async<> lend_stream(std::weak_ptr<const LoopThread> owner, StreamPtr stream, std::function<void(StreamPtr)> borrow) {
  const Future<> returned;
  const auto loan = std::make_shared<Loan>(std::move(stream), returned.promise());
  post_to_control_thread([owner, borrow, weak = std::weak_ptr{loan}, local = loan->stream->local_address(),
                          remote = loan->stream->remote_address()] {
    if (const auto thread = owner.lock()) borrow(std::make_unique<BorrowedStream>(*thread, weak, local, remote));
  });
  co_await returned;
}

}  // namespace shoal::io

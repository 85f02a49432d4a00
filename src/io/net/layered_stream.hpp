// Base class for a stream that wraps another. It forwards every call, but first returns any bytes that were read ahead.
#pragma once

#include <utility>

#include "io/net/stream.hpp"

namespace shoal::io {

class LayeredStream : public Stream {
 public:
  explicit LayeredStream(StreamPtr below, std::string unread = {})
      : below_(std::move(below)), unread_(std::move(unread)) {}

  Async<Result<std::string>> read() final { return unread_.empty() ? below_->read() : take_unread(); }
  Async<Result<>> write(std::string data) final { return below_->write(std::move(data)); }
  void finish_writing() final { below_->finish_writing(); }
  void abort() final { below_->abort(); }
  void limit_unsent(int bytes) final { below_->limit_unsent(bytes); }
  void keep_alive() final { below_->keep_alive(); }
  HostPort local_address() const final { return below_->local_address(); }
  HostPort remote_address() const final { return below_->remote_address(); }

 protected:
  Stream& below() { return *below_; }
  std::string& unread() { return unread_; }

 private:
  Async<Result<std::string>> take_unread() { co_return std::exchange(unread_, {}); }

  StreamPtr below_;
  std::string unread_;
};

}  // namespace shoal::io

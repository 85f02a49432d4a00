// A Stream over an Asio socket, plain or TLS. For src/io's .cpp files only.
#pragma once

#include "io/async/context.hpp"
#include "io/async/sync.hpp"
#include "io/net/stream.hpp"

#include <array>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/ip/address.hpp>
#include <boost/asio/write.hpp>
#include <deque>

namespace shoal::io {

// TCP and local sockets share one type, so that what is built on them compiles once.
using Socket = boost::asio::generic::stream_protocol::socket;
using ErrorCode = boost::system::error_code;

template <int Name>
using SocketFlag = boost::asio::detail::socket_option::boolean<SOL_SOCKET, Name>;
// With OwnPort, a socket has its port to itself.
#ifdef _WIN32
using OwnPort = SocketFlag<SO_EXCLUSIVEADDRUSE>;
using SharePort = SocketFlag<SO_REUSEADDR>;
#else
using OwnPort = SocketFlag<SO_REUSEADDR>;
using SharePort = SocketFlag<SO_REUSEPORT>;
#endif

[[nodiscard]] Failure fail_socket(const ErrorCode& error, std::string_view what);
HostPort to_host_port(const boost::asio::ip::address& address, std::uint16_t port);
HostPort to_host_port(const Socket::endpoint_type& endpoint);

void set_unsent_limit(Socket::lowest_layer_type& socket, int bytes);
void enable_keep_alive(Socket::lowest_layer_type& socket);
std::string describe_remote_user(Socket::lowest_layer_type& socket);

// Whether a read's error only says that the other side has finished.
bool is_end_of_stream(const ErrorCode& error);

// Asio's handlers keep the shared core and its buffers alive, so a coroutine may be cancelled in mid-operation.
template <class Transport>
class AsioStream final : public Stream {
 public:
  explicit AsioStream(std::shared_ptr<Transport> transport) : core_(std::make_shared<Core>(std::move(transport))) {}
  ~AsioStream() override {
    ErrorCode ignored;
    socket().close(ignored);
  }

  Async<Result<std::string>> read() override {
    while (!core_->arrived) {
      if (!core_->reading) start_read(core_);
      co_await core_->has_arrived.wait();
    }
    // Keep an end of stream or an error for later reads, because Asio would wait for ever for a second one.
    if (!*core_->arrived || (*core_->arrived)->empty()) co_return *core_->arrived;
    co_return *std::exchange(core_->arrived, std::nullopt);
  }

  Async<Result<>> write(std::string data) override {
    const Future<Result<>> written;
    core_->outgoing.emplace_back(std::move(data), written.promise());
    if (core_->outgoing.size() == 1) start_write(core_);
    auto result = co_await written;
    co_return result;
  }

  void finish_writing() override {
    ErrorCode ignored;
    socket().shutdown(Socket::shutdown_send, ignored);
  }

  void abort() override {
    ErrorCode ignored;
    socket().set_option(Socket::linger{true, 0}, ignored);
  }

  void limit_unsent(int bytes) override { set_unsent_limit(socket(), bytes); }
  void keep_alive() override { enable_keep_alive(socket()); }

  HostPort local_address() const override {
    ErrorCode ignored;
    return to_host_port(socket().local_endpoint(ignored));
  }
  HostPort remote_address() const override {
    ErrorCode ignored;
    return to_host_port(socket().remote_endpoint(ignored));
  }

  std::string remote_user() const override { return describe_remote_user(socket()); }

  Transport& transport() const { return *core_->transport; }

 private:
  struct Core {
    explicit Core(std::shared_ptr<Transport> opened) : transport(std::move(opened)) {}

    std::shared_ptr<Transport> transport;
    std::array<char, std::size_t{32} * 1024> buffer;
    bool reading = false;
    std::optional<Result<std::string>> arrived;
    Condition has_arrived;
    std::deque<std::pair<std::string, Promise<Result<>>>> outgoing;
  };

  auto& socket() const { return core_->transport->lowest_layer(); }

  static void start_read(const std::shared_ptr<Core>& core) {
    core->reading = true;
    core->transport->async_read_some(boost::asio::buffer(core->buffer), [core](ErrorCode error, std::size_t size) {
      core->reading = false;
      if (error && !is_end_of_stream(error)) {
        core->arrived = fail_socket(error, "reading from the connection");
      } else {
        core->arrived = std::string{core->buffer.data(), size};
      }
      core->has_arrived.notify_all();
    });
  }

  static void start_write(const std::shared_ptr<Core>& core) {
    const auto data = boost::asio::buffer(core->outgoing.front().first);
    boost::asio::async_write(*core->transport, data, [core](ErrorCode error, std::size_t /*size*/) {
      core->outgoing.front().second.set(error ? fail_socket(error, "writing to the connection") : Result<>{});
      core->outgoing.pop_front();
      if (!core->outgoing.empty()) start_write(core);
    });
  }

  std::shared_ptr<Core> core_;
};

extern template class AsioStream<Socket>;

}  // namespace shoal::io

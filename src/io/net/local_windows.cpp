// Local sockets: named pipes, as the Docker engine has them. A message of no bytes is a half-close.
#include "io/net/asio_stream.hpp"
#include "io/net/socket.hpp"
#include "io/os/windows.hpp"

#include <algorithm>
#include <boost/asio/windows/overlapped_ptr.hpp>
#include <boost/asio/windows/stream_handle.hpp>

namespace shoal::io {

using Pipe = boost::asio::windows::stream_handle;
using Overlapped = boost::asio::windows::overlapped_ptr;

namespace {

constexpr DWORD buffer_size = 1 << 16;
constexpr Duration busy_pause = 10ms;

// Hands an overlapped call over to Asio, which hears of it unless it failed at once.
void follow(Overlapped& overlapped, BOOL has_succeeded) {
  const DWORD code = has_succeeded != 0 ? ERROR_IO_PENDING : ::GetLastError();
  if (code == ERROR_IO_PENDING) {
    overlapped.release();
  } else {
    overlapped.complete({static_cast<int>(code), boost::system::system_category()}, 0);
  }
}

}  // namespace

// Asio does not pass an empty write on.
template <>
void AsioStream<Pipe>::finish_writing() {
  Overlapped overlapped{context(), [](ErrorCode /*error*/, std::size_t /*size*/) {}};
  follow(overlapped, ::WriteFile(transport().native_handle(), "", 0, nullptr, overlapped.get()));
}

template <>
void AsioStream<Pipe>::abort() {}

template <>
void AsioStream<Pipe>::limit_unsent(int /*bytes*/) {}

template <>
void AsioStream<Pipe>::keep_alive() {}

template <>
std::string AsioStream<Pipe>::remote_user() const {
  return {};
}

template <>
HostPort AsioStream<Pipe>::local_address() const {
  return {};
}

template <>
HostPort AsioStream<Pipe>::remote_address() const {
  return {};
}

namespace {

Result<std::wstring> pipe_name(std::string path) {
  std::ranges::replace(path, '/', '\\');
  if (path.starts_with(R"(\\.\pipe\)")) return widen(path);
  return fail(ErrorKind::invalid, "{} is not a named pipe; write npipe:////./pipe/NAME", path);
}

Result<std::shared_ptr<Pipe>> create_instance(const std::wstring& name, DWORD flags) {
  HANDLE handle = ::CreateNamedPipeW(name.c_str(), PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags,
                                     PIPE_TYPE_MESSAGE | PIPE_READMODE_BYTE | PIPE_REJECT_REMOTE_CLIENTS,
                                     PIPE_UNLIMITED_INSTANCES, buffer_size, buffer_size, 0, &for_administrators());
  if (handle == INVALID_HANDLE_VALUE) return fail_windows("listening on " + narrow(name));
  return std::make_shared<Pipe>(context(), handle);
}

// There is always one instance without a client, so that the name cannot pass to another process.
class PipeListener final : public Listener {
 public:
  PipeListener(std::wstring name, std::shared_ptr<Pipe> first) : name_(std::move(name)), waiting_(std::move(first)) {}
  ~PipeListener() override {
    ErrorCode ignored;
    waiting_->close(ignored);
  }

  Async<Result<StreamPtr>> accept() override {
    const Future<ErrorCode> connected;
    Overlapped overlapped{context(),
                          [promise = connected.promise()](ErrorCode error, std::size_t) { promise.set(error); }};
    follow(overlapped, ::ConnectNamedPipe(waiting_->native_handle(), overlapped.get()));
    const ErrorCode error = co_await connected;
    auto next = create_instance(name_, 0);
    if (!next) co_return propagate(next);
    auto stream = std::make_unique<AsioStream<Pipe>>(std::exchange(waiting_, std::move(*next)));
    // The client may have come, or come and gone, before the call.
    if (!error || error.value() == ERROR_PIPE_CONNECTED || error.value() == ERROR_NO_DATA) co_return stream;
    co_return fail_socket(error, "accepting a connection");
  }

  HostPort address() const override { return {}; }

 private:
  std::wstring name_;
  std::shared_ptr<Pipe> waiting_;
};

}  // namespace

std::string describe_remote_user(Socket::lowest_layer_type& /*socket*/) { return {}; }

Result<ListenerPtr> listen_local(const std::string& path, const std::string& /*group*/) {
  const auto name = pipe_name(path);
  if (!name) return propagate(name);
  auto first = create_instance(*name, FILE_FLAG_FIRST_PIPE_INSTANCE);
  if (failed_with(first, ErrorKind::forbidden)) return fail(ErrorKind::conflict, "another program serves {}", path);
  if (!first) return propagate(first);
  return std::make_unique<PipeListener>(*name, std::move(*first));
}

Async<Result<StreamPtr>> connect_local(std::string path) {
  const auto name = pipe_name(path);
  if (!name) co_return propagate(name);
  while (true) {
    // Whoever serves the pipe may learn who we are, but not act as us.
    HANDLE handle = ::CreateFileW(name->c_str(), GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING,
                                  FILE_FLAG_OVERLAPPED | SECURITY_SQOS_PRESENT | SECURITY_IDENTIFICATION, nullptr);
    if (handle != INVALID_HANDLE_VALUE)
      co_return std::make_unique<AsioStream<Pipe>>(std::make_shared<Pipe>(context(), handle));
    const DWORD code = ::GetLastError();
    if (code != ERROR_PIPE_BUSY)
      co_return Failure{{ErrorKind::unavailable, fail_windows("connecting to " + path, code).error().message}};
    co_await sleep_for(busy_pause);
  }
}

}  // namespace shoal::io

// gRPC is HTTP/2 whose bodies are a series of messages, each after a flag byte and its size. nghttp2 does the HTTP/2.
#include <nghttp2/nghttp2.h>

#include <boost/endian/conversion.hpp>
#include <optional>
#include <vector>

#include "io/http/grpc.hpp"

namespace shoal::io {
namespace {

constexpr std::size_t grpc_prefix_size = 5;

std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

std::uint8_t* as_octets(std::string& text) { return reinterpret_cast<std::uint8_t*>(text.data()); }

Failure http2_failure(ssize_t code) {
  return fail(ErrorKind::unavailable, "HTTP/2: {}", nghttp2_strerror(static_cast<int>(code)));
}

class Http2Call final : public GrpcCall {
 public:
  Http2Call(StreamPtr stream, std::string_view request) : stream_(std::move(stream)), request_(grpc_prefix_size, '\0') {
    boost::endian::store_big_u32(as_octets(request_) + 1, static_cast<std::uint32_t>(request.size()));
    request_ += request;
  }

  Result<> submit(std::string_view method) {
    if (const int error = open_session()) return http2_failure(error);
    // The socket alone limits how fast responses come.
    const nghttp2_settings_entry window{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, NGHTTP2_MAX_WINDOW_SIZE};
    int error = nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, &window, 1);
    if (error == 0)
      error = nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, NGHTTP2_MAX_WINDOW_SIZE);
    if (error != 0) return http2_failure(error);

    std::vector<std::pair<std::string, std::string>> headers{{":method", "POST"},
                                                             {":scheme", "http"},
                                                             {":authority", "localhost"},
                                                             {":path", std::string{method}},
                                                             {"content-type", "application/grpc"},
                                                             {"te", "trailers"}};
    std::vector<nghttp2_nv> pairs;
    pairs.reserve(headers.size());
    for (auto& [name, value] : headers) pairs.push_back({as_octets(name), as_octets(value), name.size(), value.size()});
    const nghttp2_data_provider body{.read_callback = provide_request};
    const int id = nghttp2_submit_request(session_.get(), nullptr, pairs.data(), pairs.size(), &body, nullptr);
    return id < 0 ? Result<>{http2_failure(id)} : Result<>{};
  }

  Async<Result<std::string>> next() override {
    while (true) {
      if (auto response = take_response()) co_return std::move(*response);
      if (is_closed_) co_return fail(ErrorKind::unavailable, "{}", reason_);
      const auto sent = co_await send_frames();
      if (!sent) co_return propagate(sent);
      auto data = co_await stream_->read();
      if (!data) co_return propagate(data);
      if (data->empty()) co_return fail(ErrorKind::unavailable, "the connection was closed");
      const ssize_t taken = nghttp2_session_mem_recv(session_.get(), as_octets(*data), data->size());
      if (taken < 0) co_return http2_failure(taken);
    }
  }

 private:
  int open_session() {
    nghttp2_session_callbacks* callbacks = nullptr;
    if (const int error = nghttp2_session_callbacks_new(&callbacks)) return error;
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_session* session = nullptr;
    const int error = nghttp2_session_client_new(&session, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    session_.reset(session);
    return error;
  }

  Async<Result<>> send_frames() {
    std::string frames;
    const std::uint8_t* frame = nullptr;
    while (const ssize_t size = nghttp2_session_mem_send(session_.get(), &frame)) {
      if (size < 0) co_return http2_failure(size);
      frames += as_text(frame, static_cast<std::size_t>(size));
    }
    if (frames.empty()) co_return Result<>{};
    auto written = co_await stream_->write(std::move(frames));
    co_return written;
  }

  std::optional<std::string> take_response() {
    if (responses_.size() < grpc_prefix_size) return std::nullopt;
    const std::size_t size = boost::endian::load_big_u32(as_octets(responses_) + 1);
    if (responses_.size() < grpc_prefix_size + size) return std::nullopt;
    std::string response = responses_.substr(grpc_prefix_size, size);
    responses_ = responses_.substr(grpc_prefix_size + size);
    return response;
  }

  static Http2Call& call_of(void* user_data) { return *static_cast<Http2Call*>(user_data); }

  static ssize_t provide_request(nghttp2_session* /*session*/, std::int32_t /*stream*/, std::uint8_t* buffer,
                                 std::size_t room, std::uint32_t* flags, nghttp2_data_source* /*source*/,
                                 void* user_data) {
    Http2Call& call = call_of(user_data);
    const std::size_t size = call.request_.copy(reinterpret_cast<char*>(buffer), room, call.sent_);
    call.sent_ += size;
    if (call.sent_ == call.request_.size()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(size);
  }

  static int on_header(nghttp2_session* /*session*/, const nghttp2_frame* /*frame*/, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t /*flags*/,
                       void* user_data) {
    if (as_text(name, name_size) == "grpc-message" && value_size > 0)
      call_of(user_data).reason_ = as_text(value, value_size);
    return 0;
  }

  static int on_data(nghttp2_session* /*session*/, std::uint8_t /*flags*/, std::int32_t /*stream*/,
                     const std::uint8_t* data, std::size_t size, void* user_data) {
    call_of(user_data).responses_ += as_text(data, size);
    return 0;
  }

  static int on_close(nghttp2_session* /*session*/, std::int32_t /*stream*/, std::uint32_t /*error*/, void* user_data) {
    call_of(user_data).is_closed_ = true;
    return 0;
  }

  StreamPtr stream_;
  std::string request_;
  std::size_t sent_ = 0;  // Of the request.
  std::string responses_;
  std::string reason_ = "the call ended without a response";
  bool is_closed_ = false;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{nullptr, nghttp2_session_del};
};

}  // namespace

Result<std::unique_ptr<GrpcCall>> start_grpc_call(StreamPtr stream, std::string_view method, std::string_view request) {
  auto call = std::make_unique<Http2Call>(std::move(stream), request);
  if (const auto submitted = call->submit(method); !submitted) return propagate(submitted);
  return call;
}

}  // namespace shoal::io

#include "io/http/parser.hpp"

#include <utility>

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <limits>

namespace shoal::io {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr std::uint32_t max_head_size = 1 << 20;  // As in Go. A build's registry logins travel in a header.
// A short field takes many times its size in memory.
constexpr std::size_t max_fields = 256;
constexpr std::size_t max_chunk_header_size = 4096;

template <bool IsRequest>
class BeastParser final : public HttpParser, http::basic_parser<IsRequest> {
 public:
  explicit BeastParser(bool has_no_body) {
    this->header_limit(max_head_size);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());  // Bodies are streamed; their readers set limits.
    this->skip(has_no_body);
  }

  Result<bool> feed(std::string& input) override {
    if (input.empty()) return false;
    this->eager(has_head());
    error_code error;
    const std::size_t used = this->put(boost::asio::const_buffer{input.data(), input.size()}, error);
    input.erase(0, used);
    // Beast would wait for ever for the end of a chunk's header or trailer.
    const std::size_t max_unparsed = has_head() ? max_chunk_header_size : max_head_size;
    if (error == http::error::need_more && input.size() > max_unparsed) error = http::error::header_limit;
    if (error && error != http::error::need_more)
      return fail(ErrorKind::invalid, "malformed HTTP: {}", error.message());
    return used > 0;
  }

  Result<> feed_end() override {
    error_code error = http::error::partial_message;
    if (has_head()) this->put_eof(error);
    if (error) return fail(ErrorKind::unavailable, "the connection was closed before the message was complete");
    return {};
  }

  Message& message() override { return message_; }
  bool has_head() const override { return this->is_header_done(); }
  bool is_complete() const override { return this->is_done(); }
  bool keeps_alive() const override { return this->keep_alive(); }
  bool ends_with_connection() const override { return this->need_eof(); }

 private:
  void on_request_impl(http::verb, Text method, Text target, int version, error_code&) override {
    message_.request.method = method;
    message_.request.target = target;
    message_.is_http_1_0 = version == 10;
  }
  void on_response_impl(int status, Text, int, error_code&) override { message_.response.status = status; }
  void on_field_impl(http::field, Text name, Text value, error_code& error) override {
    Headers& headers = IsRequest ? message_.request.headers : message_.response.headers;
    headers.add(name, value);
    if (headers.entries().size() > max_fields) error = http::error::header_limit;
  }
  std::size_t on_body_impl(Text part, error_code&) override {
    message_.body.append(part);
    return part.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text part, error_code& error) override {
    return on_body_impl(part, error);
  }
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  Message message_;
};

}  // namespace

std::unique_ptr<HttpParser> HttpParser::create(Kind kind) {
  if (kind == Kind::request) return std::make_unique<BeastParser<true>>(false);
  return std::make_unique<BeastParser<false>>(kind == Kind::response_to_head);
}

std::string_view reason_phrase(int status) { return http::obsolete_reason(http::int_to_status(status)); }

}  // namespace shoal::io

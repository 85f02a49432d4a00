#include "io/http/connection.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace shoal::io {
namespace {

// A line break in a value would let a user's text add headers of its own.
void append_line(std::string& head, std::string line) {
  std::ranges::replace_if(line, [](char c) { return c == '\r' || c == '\n'; }, ' ');
  head.append(line).append("\r\n");
}

}  // namespace

void set_body_size(Headers& headers, std::size_t size) {
  headers.erase("Transfer-Encoding");
  headers.set("Content-Length", std::to_string(size));
}

void set_chunked(Headers& headers) {
  headers.erase("Content-Length");
  headers.set("Transfer-Encoding", "chunked");
}

Async<Result<>> HttpConnection::advance() {
  const std::size_t unparsed = input_.size();
  const auto consumed = parser_->feed(input_);
  parsed_ += unparsed - input_.size();
  if (!consumed) co_return propagate(consumed);
  if (*consumed) co_return {};
  const auto data = co_await stream_->read();
  if (!data) co_return propagate(data);
  if (data->empty()) co_return parser_->feed_end();
  input_.append(*data);
  co_return {};
}

Async<Result<>> HttpConnection::read_head(HttpParser::Kind kind, HeadCheck check) {
  parser_ = HttpParser::create(kind);
  parsed_ = 0;
  while (!parser_->has_head()) {
    auto advanced = co_await advance();
    if (advanced && check) advanced = check(parsed_ + (parser_->has_head() ? 0 : input_.size()));
    if (!advanced) co_return advanced;
  }
  input_.shrink_to_fit();  // An idle connection would otherwise keep the room for the largest head that it has had.
  co_return {};
}

Async<Result<Request>> HttpConnection::read_request(HeadCheck check) {
  auto reading = read_head(HttpParser::Kind::request, std::move(check));
  const auto read = co_await reading;
  if (!read) co_return propagate(read);
  co_return std::move(parser_->message().request);
}

Async<Result<Response>> HttpConnection::read_response(std::string request_method) {
  const auto kind = request_method == "HEAD" ? HttpParser::Kind::response_to_head : HttpParser::Kind::response;
  auto reading = read_head(kind);
  const auto read = co_await reading;
  if (!read) co_return propagate(read);
  co_return std::move(parser_->message().response);
}

Async<Result<std::string>> HttpConnection::read_part() {
  std::string& body = parser_->message().body;
  while (body.empty() && !parser_->is_complete()) {
    const auto advanced = co_await advance();
    if (!advanced) co_return propagate(advanced);
  }
  co_return std::exchange(body, {});
}

Async<Result<std::string>> HttpConnection::read_body(std::size_t limit) {
  return read_parts(std::bind_front(&HttpConnection::read_part, this), limit);
}

Async<Result<std::string>> read_parts(std::function<Async<Result<std::string>>()> next_part, std::size_t limit) {
  std::string body;
  while (true) {
    const auto part = co_await next_part();
    if (!part) co_return part;
    if (part->empty()) co_return body;
    body.append(*part);
    if (body.size() > limit)
      co_return fail(ErrorKind::too_large, "the body is larger than the limit of {} bytes", limit);
  }
}

Async<bool> HttpConnection::has_more_input() {
  if (input_.empty()) {
    const auto data = co_await stream_->read();
    input_ = data.value_or("");
  }
  co_return !input_.empty();
}

Async<Result<Response>> HttpConnection::call(Request request) {
  set_body_size(request.headers, request.body.size());
  const auto sent = co_await begin(request);
  if (!sent) co_return propagate(sent);
  auto response = co_await read_response(request.method);
  co_return response;
}

Async<Result<>> HttpConnection::begin(const Request& request) {
  return write_head(fmt::format("{} {} HTTP/1.1", request.method, request.target), request.headers, request.body);
}

Async<Result<>> HttpConnection::begin(const Response& response) {
  return write_head(fmt::format("HTTP/1.1 {} {}", response.status, reason_phrase(response.status)), response.headers,
                    response.body);
}

Async<Result<>> HttpConnection::write_head(std::string first_line, const Headers& headers, const std::string& body) {
  writes_chunks_ = equal_ignoring_case(headers.get("Transfer-Encoding"), "chunked");
  std::string message;
  append_line(message, std::move(first_line));
  for (const auto& [name, value] : headers.entries()) append_line(message, fmt::format("{}: {}", name, value));
  message.append("\r\n");
  writes_chunks_ ? message.append(framed(body)) : message.append(body);
  return stream_->write(std::move(message));
}

std::string HttpConnection::framed(std::string part) const {
  if (!writes_chunks_ || part.empty()) return part;
  return fmt::format("{:x}\r\n{}\r\n", part.size(), part);
}

Async<Result<>> HttpConnection::write_part(std::string part) { return stream_->write(framed(std::move(part))); }

Async<Result<>> HttpConnection::end() { return stream_->write(writes_chunks_ ? "0\r\n\r\n" : ""); }

}  // namespace shoal::io

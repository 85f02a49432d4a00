// HTTP/1.1 on one stream, for either side. Heads are read whole and bodies in parts. Nothing here has a deadline.
#pragma once

#include <functional>

#include "io/http/message.hpp"
#include "io/http/parser.hpp"
#include "io/net/stream.hpp"

namespace shoal::io {

class HttpConnection {
 public:
  explicit HttpConnection(StreamPtr stream) : stream_(std::move(stream)) {}

  // Is told the size of the head as it arrives, and may end the read with an error.
  using HeadCheck = std::function<Result<>(std::size_t size)>;

  // Each reads the head of the next message, and leaves its body to the calls below.
  Async<Result<Request>> read_request(HeadCheck check = {});
  Async<Result<Response>> read_response(std::string request_method);
  // The next part of the body, or "" at its end.
  Async<Result<std::string>> read_part();
  // The rest of the body. Fails as `too_large` beyond `limit` bytes.
  Async<Result<std::string>> read_body(std::size_t limit);
  // The message being read.
  HttpParser& incoming() const { return *parser_; }
  // Waits until more bytes have arrived, and keeps them for later. False if the peer has closed the connection.
  Async<bool> has_more_input();

  // Sends a whole request, and reads the head of its response.
  Async<Result<Response>> call(Request request);

  // Each sends the head, and what `body` holds already. With "Transfer-Encoding: chunked" among the headers the
  // parts are framed; otherwise they go out as they are.
  Async<Result<>> begin(const Request& request);
  Async<Result<>> begin(const Response& response);
  Async<Result<>> write_part(std::string part);
  Async<Result<>> end();

  // For a hijacked connection: the bytes that were read past the last HTTP message, and the raw stream.
  std::string take_unparsed() { return std::exchange(input_, {}); }
  Stream& stream() const { return *stream_; }

 private:
  Async<Result<>> read_head(HttpParser::Kind kind, HeadCheck check = {});
  Async<Result<>> advance();
  Async<Result<>> write_head(std::string first_line, const Headers& headers, const std::string& body);
  std::string framed(std::string part) const;

  StreamPtr stream_;
  std::string input_;
  std::size_t parsed_ = 0;  // The bytes of the current message that have left `input_`.
  std::unique_ptr<HttpParser> parser_;
  bool writes_chunks_ = false;
};

// Joins the parts of a body up to the empty one that ends it. Fails as `too_large` beyond `limit` bytes.
Async<Result<std::string>> read_parts(std::function<Async<Result<std::string>>()> next_part, std::size_t limit);

// Makes the headers announce a body of this size, or a chunked one.
void set_body_size(Headers& headers, std::size_t size);
void set_chunked(Headers& headers);

}  // namespace shoal::io

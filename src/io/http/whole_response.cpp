#include "io/http/whole_response.hpp"

namespace shoal::io {

Async<Result<Response>> read_whole_response(HttpConnection& connection, Result<Response> head, std::size_t limit) {
  if (!head) co_return head;
  auto body = co_await connection.read_body(limit);
  if (!body) co_return propagate(body);
  head->body = std::move(*body);
  co_return head;
}

}  // namespace shoal::io

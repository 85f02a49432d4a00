// The copy loop between byte streams and HTTP bodies, in any combination.
#pragma once

#include "io/net/stream.hpp"

namespace shoal::io {
namespace detail {

// A Stream has `read` and `write`. An HttpConnection and an Exchange have `read_part` and `write_part`.
inline Async<Result<std::string>> read_from(Stream& stream) { return stream.read(); }
inline Async<Result<>> write_to(Stream& stream, std::string data) { return stream.write(std::move(data)); }

template <class Body>
auto read_from(Body& body) -> decltype(body.read_part()) {
  return body.read_part();
}

template <class Body>
auto write_to(Body& body, std::string data) -> decltype(body.write_part(std::move(data))) {
  return body.write_part(std::move(data));
}

}  // namespace detail

// Copies until `from` ends or either side fails. It does not close or finish `to`.
template <class From, class To>
Async<Result<>> copy_until_end(From& from, To& to) {
  while (true) {
    auto data = co_await detail::read_from(from);
    if (!data) co_return propagate(data);
    if (data->empty()) co_return {};
    auto write = detail::write_to(to, std::move(*data));
    const auto written = co_await write;
    if (!written) co_return written;
  }
}

}  // namespace shoal::io

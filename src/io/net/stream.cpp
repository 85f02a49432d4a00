#include "io/net/stream.hpp"

#include "io/async/job.hpp"

namespace shoal::io {
namespace {

Async<> copy_one_way(Stream& from, Stream& to, int& open_directions, Promise<> done) {
  const auto copied = co_await copy(from, to);
  if (!copied) {
    from.abort();
    to.abort();
  }
  if (!copied || --open_directions == 0) done.set({});
}

}  // namespace

Async<> until_closed(Stream& stream) { co_await stream.read(); }

Async<Result<>> copy(Stream& from, Stream& to) {
  while (true) {
    auto data = co_await from.read();
    if (!data) co_return propagate(data);
    if (data->empty()) break;
    const auto written = co_await to.write(std::move(*data));
    if (!written) co_return written;
  }
  to.finish_writing();
  co_return {};
}

Async<> splice(Stream& one, Stream& other) {
  const Future<> done;
  int open_directions = 2;
  const Job there{copy_one_way(one, other, open_directions, done.promise())};
  const Job back{copy_one_way(other, one, open_directions, done.promise())};
  co_await done;
}

}  // namespace shoal::io

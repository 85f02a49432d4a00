#include "io/net/stream.hpp"

#include "io/async/job.hpp"
#include "io/net/copy.hpp"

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
  const auto copied = co_await copy_until_end(from, to);
  if (copied) to.finish_writing();
  co_return copied;
}

Async<> splice(Stream& one, Stream& other) {
  const Future<> done;
  int open_directions = 2;
  const Job there{copy_one_way(one, other, open_directions, done.promise())};
  const Job back{copy_one_way(other, one, open_directions, done.promise())};
  co_await done;
}

}  // namespace shoal::io

#include "base/log.hpp"
#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/net/socket.hpp"

namespace shoal::io {

Async<> serve(Listener& listener, std::function<Async<>(StreamPtr)> handle, std::size_t limit) {
  JobGroup connections;
  Backoff backoff{10ms, 1s};
  while (true) {
    auto stream = co_await listener.accept();
    if (!stream) {
      log::warning("{}", stream.error().message);
      co_await sleep_for(backoff.next());  // Most likely out of descriptors, and trying again at once would spin.
      continue;
    }
    backoff.reset();
    if (connections.size() < limit) connections.spawn(handle(std::move(*stream)));
  }
}

}  // namespace shoal::io

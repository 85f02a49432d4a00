#include "io/net/tls_pinned.hpp"

#include "io/async/job.hpp"
#include "io/net/socket.hpp"

namespace shoal::io {
namespace {

constexpr Duration stagger = 30ms;

Async<Result<StreamPtr>> connect(TlsContext tls, HostPort address, std::string certificate) {
  auto plain = co_await connect_tcp(address, safe_segment);
  if (!plain) co_return propagate(plain);
  auto secured = co_await tls.connect(std::move(*plain));
  if (!secured) co_return propagate(secured);
  if (secured->peer_chain.front() != certificate)
    co_return fail(ErrorKind::forbidden, "another node is at {}", address);
  co_return std::move(secured->stream);
}

// One dial among several to the same machine.
struct Attempts {
  std::size_t left = 0;
  std::optional<Error> first_error;
  Promise<Result<StreamPtr>> outcome;
};

Async<> attempt(Duration delay, Async<Result<StreamPtr>> connecting, Attempts& attempts) {
  if (delay > 0s) co_await sleep_for(delay);
  auto stream = co_await connecting;
  if (stream) {
    attempts.outcome.set(std::move(stream));
    co_return;
  }
  if (!attempts.first_error) attempts.first_error = stream.error();
  if (--attempts.left == 0) attempts.outcome.set(Failure{*attempts.first_error});
}

}  // namespace

Async<Result<StreamPtr>> connect_pinned(TlsContext tls, std::vector<HostPort> addresses, std::string certificate) {
  const Future<Result<StreamPtr>> connected;
  Attempts attempts{addresses.size(), std::nullopt, connected.promise()};
  JobGroup jobs;
  for (const HostPort& address : addresses)
    jobs.spawn(attempt(stagger * static_cast<int>(jobs.size()), connect(tls, address, certificate), attempts));
  auto stream = co_await connected;
  co_return stream;
}

}  // namespace shoal::io

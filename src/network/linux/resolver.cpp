#include "network/linux/resolver.hpp"

#include "base/codec.hpp"
#include "base/log.hpp"
#include "io/os/process.hpp"
#include "io/os/systemd.hpp"

namespace shoal::network {
namespace {

constexpr Duration start_poll_interval = 10ms;

Async<> watch(io::StreamPtr stream) { co_await io::until_closed(*stream); }

}  // namespace

Resolver::Resolver(Dirs dirs, std::function<void()> on_exit)
    : dirs_(std::move(dirs)), program_(io::own_program()), on_exit_(std::move(on_exit)) {}

Async<Result<>> Resolver::keep_running() {
  if (is_running_) co_return Result<>{};
  auto started = co_await io::with_timeout(resolver_timeout, "starting the resolver", adopt_or_start());
  co_return started;
}

Async<Result<>> Resolver::adopt_or_start() {
  const std::string path = resolver_socket_path(dirs_);
  auto running = co_await connect_to_resolver(path);
  if (!running || running->instance != resolver_instance_id(dirs_)) {
    std::vector<std::string> command{program_, "resolver", "--data-dir", dirs_.data, "--run-dir", dirs_.run};
    if (log::uses_json()) command.emplace_back("--log-format=json");
    const auto started = io::start_detached(io::in_own_scope("resolver", command));
    if (!started) co_return started;
    do {
      co_await io::sleep_for(start_poll_interval);
      running = co_await connect_to_resolver(path);
    } while (!running || running->instance != resolver_instance_id(dirs_));
  }
  is_running_ = true;
  instance_ = running->instance;
  watch_ = io::Job{watch(std::move(running->stream)), [this] {
                     log::warning("the resolver has ended; starting another");
                     is_running_ = false;
                     on_exit_();
                   }};
  co_return Result<>{};
}

Async<Result<>> Resolver::stop() {
  watch_ = {};
  is_running_ = false;
  auto stopped = co_await stop_resolver(dirs_, leave_request);
  co_return stopped;
}

Async<Result<Labels>> Resolver::sync_containers(Duration timeout) {
  return io::with_timeout(timeout, "waiting for Shoal's resolver", sync_until_answered());
}

Async<Result<Labels>> Resolver::sync_until_answered() {
  io::Backoff backoff{start_poll_interval, 500ms};
  while (true) {
    auto problems = co_await request_sync();
    if (problems) co_return problems;
    log::debug("{}", problems.error().message);
    co_await io::sleep_for(backoff.next());
  }
}

Async<Result<Labels>> Resolver::request_sync() {
  const auto lock = co_await sync_mutex_.acquire();
  const auto running = co_await connect_to_resolver(resolver_socket_path(dirs_));
  if (!running) co_return propagate(running, "reaching the resolver");
  if (running->instance != instance_)
    co_return fail(ErrorKind::unavailable, "the resolver of this release has not started yet");
  const auto sent = co_await running->stream->write(std::string{sync_request});
  if (!sent) co_return propagate(sent, "reaching the resolver");
  std::string reply;
  while (true) {
    const auto more = co_await running->stream->read();
    if (!more) co_return propagate(more, "reading the resolver's reply");
    if (more->empty()) break;
    reply += *more;
  }
  const auto problems = Json::parse(reply);
  if (!problems) co_return fail(ErrorKind::unavailable, "the resolver could not list the router's links; see its log");
  co_return from_json<Labels>(*problems);
}

}  // namespace shoal::network

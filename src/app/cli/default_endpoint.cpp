#include "app/cli/default_endpoint.hpp"

#include "agent/engine/socket_mounts.hpp"
#include "app/host/docker_socket.hpp"
#include "app/host/login_environment.hpp"
#include "io/os/process.hpp"
#include "io/os/systemd.hpp"
#include "model/validate/name.hpp"

namespace shoal::app {
namespace {

constexpr Duration engine_start_timeout = 5min;

Result<> check_is_root() {
  if (io::is_root()) return {};
  return fail(ErrorKind::forbidden, "changing the host's endpoint needs root; run this with sudo");
}

Result<> check_can_be_endpoint(const std::string& socket) {
  if (is_windows)
    return fail(ErrorKind::unsupported, "that is for Linux; here, run `setx /M DOCKER_HOST npipe://{}`", socket);
  if (!socket.starts_with('/') || !consists_of(socket, "/._-"))
    return fail(ErrorKind::invalid, "--socket must be an absolute path of letters, digits and /._-");
  return check_is_root();
}

// Only once the engine runs can it be told whether it keeps systemd's socket, or makes its own.
Async<Result<>> until_engine_answers() {
  auto engine = own_engine_client({}).value();
  if (auto running = engine.check_guard(); !running) co_return running;
  const io::Request ping{.method = "GET", .target = "/_ping"};
  const auto answer = co_await engine.send(ping, engine_start_timeout);
  if (answer) co_return {};
  co_return fail(ErrorKind::unavailable, "no engine answers at {}; run `systemctl enable --now docker` first",
                 docker_socket);
}

Result<> use_login_environment(const std::string& socket, const Error& obstacle) {
  if (auto set = set_login_endpoint(socket); !set) return set;
  fmt::print(
      "From the next login, `docker` here talks to Shoal.\n"
      "`sudo docker` and services still reach the engine, because Shoal cannot take {}: {}.\n",
      docker_socket, obstacle.message);
  return {};
}

}  // namespace

Async<Result<>> turn_default_endpoint_on(DaemonOptions options) {
  if (auto allowed = check_can_be_endpoint(options.socket); !allowed) co_return allowed;
  if (!has_docker_socket()) {
    if (io::is_systemd_running() && options.engine == defaults().engine) {
      const auto answered = co_await until_engine_answers();
      if (!answered) co_return answered;
    }
    if (const auto able = check_can_take_docker_socket(); !able)
      co_return use_login_environment(options.socket, able.error());
  }
  auto done = take_docker_socket(options.socket);
  if (failed_with(done, ErrorKind::conflict)) co_return done;
  if (!done)
    co_return fail(done.error().kind, "{}; run this again, or undo it with `shoal default-endpoint off`",
                   done.error().message);
  done = unset_login_endpoint();
  if (done) fmt::print("Shoal now serves {}. The engine itself is at {}.\n", docker_socket, moved_engine_socket);
  co_return done;
}

Async<Result<>> turn_default_endpoint_off(DaemonOptions options) {
  if (auto allowed = check_is_root(); !allowed && !is_windows) co_return allowed;
  const bool had_variable = has_login_endpoint();
  auto done = co_await restore_default_endpoint(options);
  if (done) fmt::print("`docker` here talks to the engine{}.\n", had_variable ? ", from the next login" : "");
  co_return done;
}

Async<Result<>> restore_default_endpoint(DaemonOptions options) {
  if (is_windows) co_return {};
  const bool had_socket = has_docker_socket();
  auto done = return_docker_socket();
  if (done) done = unset_login_endpoint();
  auto engine = own_engine_client(options);
  if (!done || !had_socket || !engine) co_return done;
  io::Worker worker;
  const std::set sockets{options.socket};
  const auto problems = co_await agent::renew_socket_mounts(*engine, worker, sockets);
  // An engine that cannot be reached runs no container that could be repaired.
  for (const std::string& problem : problems.value_or(std::vector<std::string>{}))
    fmt::print(stderr, "shoal: {}\n", problem);
  co_return {};
}

}  // namespace shoal::app

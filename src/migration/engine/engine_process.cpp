#include "migration/engine/engine_process.hpp"

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "base/codec.hpp"
#include "io/os/file.hpp"
#include "io/os/process.hpp"
#include "io/os/systemd.hpp"
#include "migration/engine/engine_config.hpp"

namespace shoal::migration {
namespace {

constexpr Duration engine_poll_interval = 50ms;
constexpr Duration reload_timeout = 30s;
constexpr Duration launch_timeout = 20s;  // For the process to appear.
constexpr Duration restart_timeout = 5min;

// Stopping docker.socket would cut off the containers that mount it, so the service waits for a file to go instead.
constexpr const char* hold_file = "/run/shoal/engine-held";
constexpr const char* hold_drop_in = "/run/systemd/system/docker.service.d/shoal-import.conf";

// The engine in this network namespace, which leaves out those inside containers.
std::optional<int> find_dockerd() {
  std::error_code ignored;
  for (const int pid : io::list_process_ids()) {
    if (io::read_file(fmt::format("/proc/{}/comm", pid)) == "dockerd\n" &&
        std::filesystem::equivalent(fmt::format("/proc/{}/ns/net", pid), "/proc/self/ns/net", ignored))
      return pid;
  }
  return std::nullopt;
}

// The value of `--name VALUE` or `--name=VALUE`.
std::optional<std::string> flag_of(int pid, std::string_view name) {
  const std::string command_line = io::read_file(fmt::format("/proc/{}/cmdline", pid)).value_or("");
  const std::vector<std::string_view> arguments = split(command_line, '\0');
  for (std::size_t i = 0; i + 1 < arguments.size(); ++i) {
    if (const auto [flag, value] = cut(arguments[i], '='); flag == name)
      return std::string{value.value_or(arguments[i + 1])};
  }
  return std::nullopt;
}

Result<> check_can_restart(int pid, const EngineCommands& commands) {
  if (commands.stop.empty() != commands.start.empty())
    return fail(ErrorKind::invalid, "--stop-engine and --start-engine go together; give both");
  if (!commands.stop.empty()) return {};
  if (io::is_systemd_running() &&
      io::systemctl({"show", "--value", "--property=MainPID", "docker.service"}) == std::to_string(pid))
    return {};
  return fail(ErrorKind::unsupported,
              "the engine does not run as systemd's docker.service; run `sudo shoal import --stop-engine COMMAND "
              "--start-engine COMMAND`");
}

Result<> stop_service() {
  auto done = io::replace_file(hold_file, "");
  if (done) done = io::make_dir(io::parent_dir(hold_drop_in), 0755);
  if (done) {
    done = io::replace_file(
        hold_drop_in,
        fmt::format("[Service]\nExecStartPre=/bin/sh -c 'while [ -e {} ]; do sleep 0.1; done'\n", hold_file),
        {.mode = 0644});
  }
  if (!done) return done;
  auto stopped = io::systemctl({"daemon-reload"});
  if (stopped) stopped = io::systemctl({"stop", "docker.service"});
  return stopped ? Result<>{} : propagate(stopped);
}

Result<> start_service() {
  if (auto released = io::remove_all(hold_file); !released) return released;
  std::ignore = io::systemctl({"reset-failed", "docker.service"});
  const auto started = io::systemctl({"start", "docker.service"});
  if (!started || !io::exists(hold_drop_in)) return started ? Result<>{} : propagate(started);
  const auto removed = io::remove_all(hold_drop_in);
  std::ignore = io::systemctl({"daemon-reload"});
  return removed;
}

Result<> stop_engine(const EngineCommands& commands) {
  if (commands.stop.empty()) return stop_service();
  if (!find_dockerd()) return {};
  const auto stopped = io::output_of({"sh", "-c", commands.stop}, restart_timeout);
  return stopped ? Result<>{} : propagate(stopped);
}

// The command may itself be the engine, so it is not waited for.
Result<> start_engine(const EngineCommands& commands) {
  if (commands.start.empty()) return start_service();
  return find_dockerd() ? Result<>{} : io::start_detached({"sh", "-c", commands.start});
}

}  // namespace

Fields<EngineSetup> EngineSetup::fields() {
  return {field<&EngineSetup::root>("Root"), field<&EngineSetup::config_file>("ConfigFile"),
          field<&EngineSetup::commands>("Commands")};
}

Result<EngineSetup> find_engine_setup(std::string root, EngineCommands commands) {
  const auto pid = find_dockerd();
  if (!pid) return fail(ErrorKind::unsupported, "no process dockerd runs on this host; run Shoal beside the engine");
  if (flag_of(*pid, "--live-restore")) {
    return fail(ErrorKind::unsupported,
                "the engine has the flag --live-restore, which daemon.json cannot override; start it without that");
  }
  const std::string config_file = io::real_path(flag_of(*pid, "--config-file").value_or("/etc/docker/daemon.json"));
  auto usable = check_can_restart(*pid, commands);
  if (usable) usable = check_can_override(config_file);
  if (!usable) return propagate(usable);
  return EngineSetup{std::move(root), config_file, std::move(commands)};
}

bool EngineProcess::is_running() { return find_dockerd().has_value(); }

Async<Result<>> EngineProcess::until_live_restore_is(bool is_on) {
  const Instant deadline = io::now() + reload_timeout;
  while (io::now() < deadline) {
    const auto info = co_await client_.call("GET", "/info");
    if (!info) co_return propagate(info);
    if ((*info)["LiveRestoreEnabled"].boolean() == is_on) co_return {};
    co_await io::sleep_for(engine_poll_interval);
  }
  co_return fail(ErrorKind::timed_out, "the engine has not reloaded {}; see its log for what is wrong in that file",
                 setup_.config_file);
}

Async<Result<>> EngineProcess::set_live_restore(bool is_on) {
  const auto info = co_await client_.call("GET", "/info");
  if (!info) co_return propagate(info);
  const auto reload = [file = setup_.config_file, is_on]() -> Result<> {
    if (auto written = override_live_restore(file, is_on); !written) return written;
    const auto pid = find_dockerd();
    if (!pid) return fail(ErrorKind::unavailable, "the Docker engine has exited; start it");
    return ::kill(*pid, SIGHUP) == 0 ? Result<>{} : fail_errno("reloading the engine");
  };
  Result<> outcome;
  if ((*info)["LiveRestoreEnabled"].boolean() != is_on) {
    outcome = co_await worker_.run(reload);
    if (outcome) outcome = co_await until_live_restore_is(is_on);
  }
  const auto restore = std::bind_front(restore_config, setup_.config_file);
  const Result<> restored = co_await worker_.run(restore);
  co_return outcome ? restored : outcome;
}

Async<Result<>> EngineProcess::stop() {
  const auto stop = std::bind_front(stop_engine, setup_.commands);
  const Result<> stopped = co_await worker_.run(stop);
  if (!stopped) co_return propagate(stopped, "stopping the engine");
  const Instant deadline = io::now() + restart_timeout;
  while (is_running() && io::now() < deadline) co_await io::sleep_for(engine_poll_interval);
  if (!is_running()) co_return {};
  co_return fail(ErrorKind::timed_out, "the engine has not stopped; give another command with --stop-engine");
}

Async<Result<>> EngineProcess::start() {
  const auto start = std::bind_front(start_engine, setup_.commands);
  const Result<> started = co_await worker_.run(start);
  if (!started) co_return propagate(started, "starting the engine");
  const Instant began = io::now();
  while (io::now() < began + (is_running() ? restart_timeout : launch_timeout)) {
    const auto info = co_await client_.call("GET", "/info");
    if (info) co_return {};
    co_await io::sleep_for(engine_poll_interval);
  }
  co_return fail(ErrorKind::timed_out,
                 "the engine has not started; see its log and Shoal's, or give another command with --start-engine");
}

}  // namespace shoal::migration

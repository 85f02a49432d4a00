#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>
#include <thread>

#include "base/text.hpp"
#include "io/async/loop.hpp"
#include "io/os/file.hpp"
#include "io/os/process.hpp"

namespace shoal::io {
namespace {

// With NOTIFY_SOCKET, systemd's own tools would report their status to systemd as if they were the daemon.
std::vector<char*> child_environment() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!std::string_view{*variable}.starts_with("NOTIFY_SOCKET=")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

// The reading end of a pipe that holds all of `data`, and has no writer.
Result<Fd> filled_pipe(std::string_view data) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return fail_errno("making a pipe");
  Fd reading{ends[0]};
  const Fd writing{ends[1]};
  if (data.empty()) return reading;
  if (::fcntl(writing.get(), F_SETPIPE_SZ, static_cast<int>(data.size())) < 0 ||
      ::write(writing.get(), data.data(), data.size()) != std::ssize(data))
    return fail_errno("filling a pipe");
  return reading;
}

// The child reads `input`, writes to `output`, and inherits no other descriptor.
Result<pid_t> spawn(std::vector<std::string> arguments, std::string_view input, int output) {
  const auto input_pipe = filled_pipe(input);
  if (!input_pipe) return propagate(input_pipe);
  std::vector<char*> argv;
  argv.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input_pipe->get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  pid_t child = 0;
  const int error =
      ::posix_spawnp(&child, argv.front(), &actions, &attributes, argv.data(), child_environment().data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return child;
  return fail(error == ENOENT ? ErrorKind::not_found : ErrorKind::internal, "starting {}: {}", arguments.front(),
              std::generic_category().message(error));
}

int wait_for(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

// Nothing if the deadline comes before the end.
std::optional<std::string> read_until(const Fd& pipe, Instant deadline) {
  std::string output;
  std::array<char, 4096> buffer{};
  for (Instant time = now(); time < deadline; time = now()) {
    pollfd readable{.fd = pipe.get(), .events = POLLIN};
    if (::poll(&readable, 1, static_cast<int>((deadline - time) / 1ms) + 1) <= 0) continue;
    const ssize_t size = ::read(pipe.get(), buffer.data(), buffer.size());
    if (size == 0) return output;
    if (size > 0) output.append(buffer.data(), static_cast<std::size_t>(size));
  }
  return std::nullopt;
}

}  // namespace

Result<Finished> run_program(const std::vector<std::string>& arguments, Duration timeout, std::string_view input) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("making a pipe");
  const Fd reading{ends[0]};
  const auto child = spawn(arguments, input, Fd{ends[1]}.get());
  if (!child) return propagate(child);

  auto output = read_until(reading, now() + timeout);
  if (!output) ::kill(*child, SIGKILL);
  const int exit_code = wait_for(*child);
  if (!output) return fail(ErrorKind::timed_out, "{} took longer than {}", arguments.front(), format_duration(timeout));
  return Finished{exit_code, std::move(*output)};
}

Result<> start_detached(const std::vector<std::string>& arguments) {
  const auto child = spawn(arguments, "", STDERR_FILENO);
  if (!child) return propagate(child);
  std::thread{wait_for, *child}.detach();  // So that it leaves no zombie if it ends before we do.
  return {};
}

std::optional<std::string> find_program(std::string_view name) {
  const char* dirs = ::secure_getenv("PATH");
  for (const std::string_view dir : split(dirs != nullptr ? dirs : "/bin:/usr/bin", ':')) {
    std::string path = fmt::format("{}/{}", dir, name);
    if (::access(path.c_str(), X_OK) == 0) return path;
  }
  return std::nullopt;
}

std::string own_program() { return real_path("/proc/self/exe"); }

std::vector<std::string> own_arguments(int argc, char** argv) { return {argv + 1, argv + argc}; }

std::vector<int> list_process_ids() {
  std::vector<int> ids;
  for (const std::string& name : list_dir("/proc").value_or(std::vector<std::string>{})) {
    if (const auto id = parse_integer<int>(name)) ids.push_back(*id);
  }
  std::ranges::sort(ids);
  return ids;
}

bool is_root() { return ::geteuid() == 0; }

void prepare_for_serving() {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace shoal::io

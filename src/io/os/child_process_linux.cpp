#include "io/net/asio_stream.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "io/os/child_process.hpp"
#include "io/os/file.hpp"
#include "io/os/process.hpp"

namespace shoal::io {
namespace {

// A child that is stuck in disk I/O cannot be killed, and must not block the loop for longer than this.
constexpr Duration kill_timeout = 500ms;

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// This process has threads, so between fork and exec there may be nothing but system calls.
[[noreturn]] void exec_child(char* const* argv, char* const* envp, const char* dir, int output, pid_t parent) {
  const bool is_ready = ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent && ::setsid() >= 0 &&
                        ::chdir(dir) == 0 && ::dup2(output, STDOUT_FILENO) >= 0 && ::dup2(output, STDERR_FILENO) >= 0;
  ::closefrom(STDERR_FILENO + 1);
  if (is_ready) ::execve(argv[0], argv, envp);
  ::_exit(EXIT_FAILURE);
}

}  // namespace

Result<std::unique_ptr<Child>> Child::start(std::vector<std::string> arguments, const std::string& dir,
                                            std::vector<std::string> environment) {
  const auto program = find_program(arguments.front());
  if (!program) return fail(ErrorKind::not_found, "{} is not on the PATH", arguments.front());
  arguments.front() = *program;
  const std::vector<char*> argv = null_terminated(arguments);
  const std::vector<char*> envp = null_terminated(environment);

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return fail_errno("making a socket pair");
  auto ours = std::make_shared<Socket>(context(), Socket::protocol_type{AF_UNIX, 0}, ends[0]);
  const Fd theirs{ends[1]};
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("starting " + *program);
  if (child == 0) exec_child(argv.data(), envp.data(), dir.c_str(), theirs.get(), parent);
  return std::make_unique<Child>(child, std::make_unique<AsioStream<Socket>>(std::move(ours)));
}

Child::~Child() {
  ::kill(process_, SIGKILL);
  const Instant deadline = now() + kill_timeout;
  while (::waitpid(process_, nullptr, WNOHANG) == 0) {
    if (now() > deadline) {
      std::thread{::waitpid, process_, nullptr, 0}.detach();
      return;
    }
    std::this_thread::sleep_for(1ms);
  }
}

}  // namespace shoal::io

#include "io/net/asio_stream.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "base/excerpt.hpp"
#include "io/async/job.hpp"
#include "io/os/child_process.hpp"
#include "io/os/file.hpp"
#include "io/os/piped_program.hpp"
#include "io/os/process.hpp"

namespace shoal::io {
namespace {

// A child that is stuck in disk I/O cannot be killed, and must not block the loop for longer than this.
constexpr Duration kill_timeout = 500ms;
constexpr Duration exit_poll_interval = 2ms;
constexpr std::size_t max_error_output_size = 500;

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

struct SocketPair {
  StreamPtr ours;
  Fd theirs;
};

Result<SocketPair> make_socket_pair() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return fail_errno("making a socket pair");
  auto ours = std::make_shared<Socket>(context(), Socket::protocol_type{AF_UNIX, 0}, ends[0]);
  return SocketPair{std::make_unique<AsioStream<Socket>>(std::move(ours)), Fd{ends[1]}};
}

// This process has threads, so `prepare`, which runs in the child, may make nothing but system calls.
Result<pid_t> fork_and_exec(std::vector<std::string> arguments, char* const* envp,
                            const std::function<bool()>& prepare) {
  const auto program = find_program(arguments.front());
  if (!program) return fail(ErrorKind::not_found, "{} is not on the PATH", arguments.front());
  arguments.front() = *program;
  const std::vector<char*> argv = null_terminated(arguments);
  const pid_t parent = ::getpid();
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("starting " + *program);
  if (child > 0) return child;
  const bool is_ready = ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && ::getppid() == parent && prepare();
  ::closefrom(STDERR_FILENO + 1);
  if (is_ready) ::execve(argv[0], argv.data(), envp);
  ::_exit(EXIT_FAILURE);
}

void kill_and_reap(pid_t process) {
  ::kill(process, SIGKILL);
  const Instant deadline = now() + kill_timeout;
  while (::waitpid(process, nullptr, WNOHANG) == 0) {
    if (now() > deadline) {
      std::thread{::waitpid, process, nullptr, 0}.detach();
      return;
    }
    std::this_thread::sleep_for(1ms);
  }
}

class PipedProgram final : public Stream {
 public:
  PipedProgram(std::string name, pid_t process, StreamPtr data, StreamPtr errors)
      : name_(std::move(name)), process_(process), data_(std::move(data)), errors_(std::move(errors)) {}
  ~PipedProgram() override {
    if (!status_) kill_and_reap(process_);
  }

  // A program that exits with input unread resets the socket, so an error also only marks the end.
  Async<Result<std::string>> read() override {
    auto data = co_await data_->read();
    if (data && !data->empty()) co_return data;
    while (!has_exited()) co_await sleep_for(exit_poll_interval);
    if (status_ == 0) co_return "";
    if (!has_all_errors_) co_await errors_ended_.wait_until(now() + kill_timeout);
    co_return fail(ErrorKind::internal, "{} failed: {}", name_, one_line_tail(error_output_, max_error_output_size));
  }
  Async<Result<>> write(std::string data) override { return data_->write(std::move(data)); }
  void finish_writing() override { data_->finish_writing(); }
  HostPort local_address() const override { return {}; }
  HostPort remote_address() const override { return {}; }

 private:
  bool has_exited() {
    int status = -1;
    if (!status_ && ::waitpid(process_, &status, WNOHANG) != 0) status_ = status;
    return status_.has_value();
  }

  Async<> collect_errors() {
    while (true) {
      const auto text = co_await errors_->read();
      if (!text || text->empty()) break;
      if (error_output_.size() < max_error_output_size) error_output_ += *text;
    }
    has_all_errors_ = true;
    errors_ended_.notify_all();
  }

  std::string name_;
  pid_t process_;
  StreamPtr data_;
  StreamPtr errors_;
  std::optional<int> status_;
  std::string error_output_;
  bool has_all_errors_ = false;
  Condition errors_ended_;
  Job collecting_{collect_errors()};
};

}  // namespace

Result<std::unique_ptr<Child>> Child::start(std::vector<std::string> arguments, const std::string& dir,
                                            std::vector<std::string> environment) {
  auto output = make_socket_pair();
  if (!output) return propagate(output);
  const auto child = fork_and_exec(std::move(arguments), null_terminated(environment).data(), [&] {
    const int to = output->theirs.get();
    return ::setsid() >= 0 && ::chdir(dir.c_str()) == 0 && ::dup2(to, STDOUT_FILENO) >= 0 &&
           ::dup2(to, STDERR_FILENO) >= 0;
  });
  if (!child) return propagate(child);
  return std::make_unique<Child>(*child, std::move(output->ours));
}

Child::~Child() { kill_and_reap(process_); }

Result<StreamPtr> open_program(std::vector<std::string> arguments, ProgramOptions options) {
  auto data = make_socket_pair();
  if (!data) return propagate(data);
  auto errors = make_socket_pair();
  if (!errors) return propagate(errors);
  std::string name = arguments.front();
  const auto child = fork_and_exec(std::move(arguments), environ, [&] {
    const Fd& error_output = options.errors == ProgramOptions::Errors::in_output ? data->theirs : errors->theirs;
    return (options.shares_input || ::dup2(data->theirs.get(), STDIN_FILENO) >= 0) &&
           ::dup2(data->theirs.get(), STDOUT_FILENO) >= 0 &&
           (options.errors == ProgramOptions::Errors::shown || ::dup2(error_output.get(), STDERR_FILENO) >= 0);
  });
  if (!child) return propagate(child);
  return std::make_unique<PipedProgram>(std::move(name), *child, std::move(data->ours), std::move(errors->ours));
}

}  // namespace shoal::io

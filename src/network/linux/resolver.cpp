#include "network/linux/resolver.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/log.hpp"
#include "io/os/process.hpp"
#include "network/dns/server.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/linux/router/addressing.hpp"
#include "network/linux/saved_state.hpp"

namespace shoal::network {
namespace {

constexpr Duration start_limit = 10s;
constexpr Duration start_poll_interval = 10ms;
// For the queries that a resolver has taken when it is dismissed.
constexpr Duration last_answers_limit = 250ms;
constexpr std::size_t most_callers = 16;

std::string control_path(const Dirs& dirs) { return dirs.run + "/resolver.sock"; }

// Text that differs between two files, and between two states of one. Empty if there is no such file.
std::string version_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{}:{}:{}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::string greeting_for(const Dirs& dirs) {
  struct stat router{};
  ::stat(router_path(dirs).c_str(), &router);
  return fmt::format("{} {}\n", version_of("/proc/self/exe"), router.st_ino);
}

class WatchedFile {
 public:
  explicit WatchedFile(std::string path) : path_(std::move(path)) {}

  // The text, if it is not what the last call found.
  std::optional<std::string> read_if_changed() {
    if (version_ == version_of(path_)) return std::nullopt;
    // Times are coarse, so the file is held open: its successors then cannot get its inode number.
    held_ = io::Fd{::open(path_.c_str(), O_RDONLY | O_CLOEXEC)};
    const std::string held_path = fmt::format("/proc/self/fd/{}", held_.get());
    auto text = io::read_file(held_path);
    version_ = text ? version_of(held_path) : "";
    return text ? std::optional{std::move(*text)} : std::nullopt;
  }

 private:
  std::string path_;
  std::string version_;
  io::Fd held_;
};

// Looks at the files for each query, so the daemon's save has taken effect as soon as it is made.
class SavedRecordSource final : public dns::RecordSource {
 public:
  explicit SavedRecordSource(const Dirs& dirs) : topology_file_(live_topology_path(dirs)) {}

  const dns::Records& directory() override {
    if (const auto text = topology_file_.read_if_changed()) {
      if (auto topology = load_topology(*text)) {
        directory_ = dns::Records{share(std::move(*topology))};
      } else {
        log::warning("the resolver keeps its names, as it cannot read the saved ones: {}", topology.error().message);
      }
    }
    return directory_;
  }

  const dns::HostConfig& host_config() override {
    if (const auto text = resolv_conf_.read_if_changed()) host_config_ = dns::parse_resolv_conf(*text);
    return host_config_;
  }

 private:
  WatchedFile topology_file_;
  WatchedFile resolv_conf_{"/etc/resolv.conf"};
  dns::Records directory_{share(Topology{})};
  dns::HostConfig host_config_ = dns::parse_resolv_conf("");
};

Async<> attend_caller(io::StreamPtr caller, std::string greeting, io::Promise<> dismissed) {
  std::ignore = co_await caller->write(greeting);
  const auto said = co_await caller->read();
  if (!said || said->empty()) co_return;
  dismissed.set({});
  co_await io::sleep_for(start_limit);  // The caller takes our hanging up to mean that the port is free.
}

Async<> attend_callers(io::ListenerPtr control, std::string greeting, io::Promise<> dismissed) {
  const auto attend = [&](io::StreamPtr caller) { return attend_caller(std::move(caller), greeting, dismissed); };
  co_await io::serve(*control, attend, most_callers);
}

struct Call {
  io::StreamPtr stream;
  std::string greeting;
};

Async<Result<Call>> call(std::string path) {
  auto stream = co_await io::connect_local(path);
  if (!stream) co_return propagate(stream);
  auto greeting = co_await (*stream)->read();
  if (!greeting) co_return propagate(greeting);
  if (greeting->empty()) co_return fail(ErrorKind::unavailable, "the resolver hung up");
  co_return Call{std::move(*stream), std::move(*greeting)};
}

Async<> watch(io::StreamPtr stream) { co_await io::until_closed(*stream); }

Async<Result<>> dismiss(std::string path) {
  auto running = co_await call(path);
  if (running) {
    std::ignore = co_await running->stream->write("stop\n");
    co_await io::until_closed(*running->stream);
  }
  co_return io::remove_all(path);
}

struct Sockets {
  io::DatagramSocketPtr udp;
  io::ListenerPtr tcp;
};

Result<Sockets> open_sockets() {
  const HostPort where{to_string(resolver_address), dns::port};
  auto udp = io::bind_udp(where, io::Sharing::shared);
  if (!udp) return propagate(udp);
  auto tcp = io::listen_tcp(where, io::Sharing::shared);
  if (!tcp) return propagate(tcp);
  return Sockets{std::move(*udp), std::move(*tcp)};
}

Async<Result<>> dismiss_in_time(const Dirs& dirs) {
  return io::within(start_limit, "stopping the resolver", dismiss(control_path(dirs)));
}

}  // namespace

Resolver::Resolver(Dirs dirs, std::function<void()> on_exit)
    : dirs_(std::move(dirs)), program_(io::own_program()), on_exit_(std::move(on_exit)) {}

Async<Result<>> Resolver::keep_running() {
  if (is_running_) co_return Result<>{};
  auto started = co_await io::within(start_limit, "starting the resolver", adopt_or_start());
  co_return started;
}

Async<Result<>> Resolver::adopt_or_start() {
  const std::string path = control_path(dirs_);
  auto running = co_await call(path);
  if (!running || running->greeting != greeting_for(dirs_)) {
    std::vector<std::string> command{program_, "resolver", "--data-dir", dirs_.data, "--run-dir", dirs_.run};
    if (log::uses_json()) command.emplace_back("--log-format=json");
    const auto started = io::start_detached(command);
    if (!started) co_return started;
    do {
      co_await io::sleep_for(start_poll_interval);
      running = co_await call(path);
    } while (!running || running->greeting != greeting_for(dirs_));
  }
  is_running_ = true;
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
  auto stopped = co_await dismiss_in_time(dirs_);
  co_return stopped;
}

Async<Result<>> run_resolver(Dirs dirs) {
  io::Job callers;  // Declared first, so that they are hung up on after the sockets have closed.
  const auto router = Namespace::open(router_path(dirs));
  if (!router) co_return propagate(router, "the resolver is started by `shoal daemon`, on a node in a cluster");
  SavedRecordSource record_source{dirs};
  record_source.directory();
  auto sockets = router->enter(open_sockets);
  if (failed_with(sockets, ErrorKind::conflict)) {  // The first release does not share its port.
    std::ignore = co_await dismiss_in_time(dirs);
    sockets = router->enter(open_sockets);
  }
  if (!sockets) co_return propagate(sockets);
  const io::Job queries{dns::serve(*sockets->udp, *sockets->tcp, record_source)};

  const auto relieved = co_await dismiss_in_time(dirs);
  if (!relieved) co_return relieved;
  auto control = io::listen_local(control_path(dirs));
  if (!control) co_return propagate(control);
  const io::Future<> dismissed;
  callers = io::Job{attend_callers(std::move(*control), greeting_for(dirs), dismissed.promise())};
  co_await dismissed;
  sockets->udp->step_aside();
  co_await io::sleep_for(last_answers_limit);
  co_return Result<>{};
}

}  // namespace shoal::network

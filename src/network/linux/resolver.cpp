#include "network/linux/resolver.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/log.hpp"
#include "io/os/process.hpp"
#include "network/dns/server.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/linux/router/addressing.hpp"
#include "network/linux/saved_state.hpp"
#include "network/topology_log.hpp"

namespace shoal::network {
namespace {

constexpr Duration start_timeout = 10s;
constexpr Duration start_poll_interval = 10ms;
// How long a resolver that is told to stop keeps answering the queries that it has already received.
constexpr Duration drain_time = 250ms;
constexpr std::size_t max_control_connections = 16;

std::string control_path(const Dirs& dirs) { return dirs.run + "/resolver.sock"; }

// Text that differs between two files, and between two states of one. Empty if there is no such file.
std::string version_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return "";
  return fmt::format("{}:{}:{}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::string instance_id(const Dirs& dirs) {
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
    // Modification times are coarse, so the file is kept open to stop a replacement from reusing its inode number.
    held_ = io::Fd{::open(path_.c_str(), O_RDONLY | O_CLOEXEC)};
    const std::string held_path = fmt::format("/proc/self/fd/{}", held_.get());
    // Take the version before reading, or what is appended meanwhile would be missed.
    const std::string version = version_of(held_path);
    auto text = io::read_file(held_path);
    version_ = text ? version : "";
    return text ? std::optional{std::move(*text)} : std::nullopt;
  }

 private:
  std::string path_;
  std::string version_;
  io::Fd held_;
};

// Checks the files for changes on every query, so a topology takes effect as soon as the daemon has saved it.
class SavedRecordSource final : public dns::RecordSource {
 public:
  explicit SavedRecordSource(const Dirs& dirs) : topology_file_(live_topology_path(dirs)) {}

  const dns::Records& records() override {
    if (auto text = topology_file_.read_if_changed()) {
      if (auto topology = topology_reader_.read(std::move(*text))) {
        records_ = dns::Records{std::move(*topology)};
      } else {
        log::warning("the resolver keeps its names, as it cannot read the saved ones: {}", topology.error().message);
      }
    }
    return records_;
  }

  const dns::HostConfig& host_config() override {
    if (const auto text = resolv_conf_.read_if_changed()) host_config_ = dns::parse_resolv_conf(*text);
    return host_config_;
  }

 private:
  WatchedFile topology_file_;
  TopologyLogReader topology_reader_;
  WatchedFile resolv_conf_{"/etc/resolv.conf"};
  dns::Records records_{share(Topology{})};
  dns::HostConfig host_config_ = dns::parse_resolv_conf("");
};

Async<> serve_control_connection(io::StreamPtr connection, std::string instance, io::Promise<> stop_requested) {
  std::ignore = co_await connection->write(instance);
  const auto request = co_await connection->read();
  if (!request || request->empty()) co_return;
  stop_requested.set({});
  co_await io::sleep_for(start_timeout);  // Stay connected: a close means that the resolver has ended.
}

Async<> serve_control_socket(io::ListenerPtr control, std::string instance, io::Promise<> stop_requested) {
  const auto handle = [&](io::StreamPtr connection) {
    return serve_control_connection(std::move(connection), instance, stop_requested);
  };
  co_await io::serve(*control, handle, max_control_connections);
}

struct ControlConnection {
  io::StreamPtr stream;
  std::string instance;
};

Async<Result<ControlConnection>> connect_to_resolver(std::string path) {
  auto stream = co_await io::connect_local(path);
  if (!stream) co_return propagate(stream);
  auto instance = co_await (*stream)->read();
  if (!instance) co_return propagate(instance);
  if (instance->empty()) co_return fail(ErrorKind::unavailable, "the resolver hung up");
  co_return ControlConnection{std::move(*stream), std::move(*instance)};
}

Async<> watch(io::StreamPtr stream) { co_await io::until_closed(*stream); }

Async<Result<>> stop_resolver(std::string path) {
  auto running = co_await connect_to_resolver(path);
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

Async<Result<>> stop_resolver_with_timeout(const Dirs& dirs) {
  return io::with_timeout(start_timeout, "stopping the resolver", stop_resolver(control_path(dirs)));
}

}  // namespace

Resolver::Resolver(Dirs dirs, std::function<void()> on_exit)
    : dirs_(std::move(dirs)), program_(io::own_program()), on_exit_(std::move(on_exit)) {}

Async<Result<>> Resolver::keep_running() {
  if (is_running_) co_return Result<>{};
  auto started = co_await io::with_timeout(start_timeout, "starting the resolver", adopt_or_start());
  co_return started;
}

Async<Result<>> Resolver::adopt_or_start() {
  const std::string path = control_path(dirs_);
  auto running = co_await connect_to_resolver(path);
  if (!running || running->instance != instance_id(dirs_)) {
    std::vector<std::string> command{program_, "resolver", "--data-dir", dirs_.data, "--run-dir", dirs_.run};
    if (log::uses_json()) command.emplace_back("--log-format=json");
    const auto started = io::start_detached(command);
    if (!started) co_return started;
    do {
      co_await io::sleep_for(start_poll_interval);
      running = co_await connect_to_resolver(path);
    } while (!running || running->instance != instance_id(dirs_));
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
  auto stopped = co_await stop_resolver_with_timeout(dirs_);
  co_return stopped;
}

Async<Result<>> run_resolver(Dirs dirs) {
  io::Job control_job;  // Declared first, so control connections close after the DNS sockets.
  const auto router = Namespace::open(router_path(dirs));
  if (!router) co_return propagate(router, "the resolver is started by `shoal daemon`, on a node in a cluster");
  SavedRecordSource record_source{dirs};
  record_source.records();
  auto sockets = router->enter(open_sockets);
  if (!sockets) co_return propagate(sockets);
  const io::Job queries{dns::serve(*sockets->udp, *sockets->tcp, record_source)};

  const auto previous_stopped = co_await stop_resolver_with_timeout(dirs);
  if (!previous_stopped) co_return previous_stopped;
  auto control = io::listen_local(control_path(dirs));
  if (!control) co_return propagate(control);
  const io::Future<> stop_requested;
  control_job = io::Job{serve_control_socket(std::move(*control), instance_id(dirs), stop_requested.promise())};
  co_await stop_requested;
  sockets->udp->stop_new_datagrams();
  co_await io::sleep_for(drain_time);
  co_return Result<>{};
}

}  // namespace shoal::network

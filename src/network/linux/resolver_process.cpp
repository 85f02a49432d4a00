// The body of `shoal resolver`. It answers inside each container (see dns_redirector.hpp), and at the router's own
// address, which containers that 0.1.0 created have as their name server.
#include <fcntl.h>

#include "base/codec.hpp"
#include "base/log.hpp"
#include "io/async/job.hpp"
#include "io/async/worker.hpp"
#include "io/net/tproxy.hpp"
#include "network/dns/server.hpp"
#include "network/linux/dns_redirector.hpp"
#include "network/linux/resolver_control.hpp"
#include "network/linux/saved_state.hpp"
#include "network/topology_log.hpp"

namespace shoal::network {
namespace {

// How long a resolver that is told to stop keeps answering the queries that it has already received.
constexpr Duration drain_time = 250ms;
constexpr std::size_t max_control_connections = 16;

class WatchedFile {
 public:
  explicit WatchedFile(std::string path) : path_(std::move(path)) {}

  // The text, if it is not what the last call found.
  std::optional<std::string> read_if_changed() {
    if (version_ == file_version(path_)) return std::nullopt;
    // Modification times are coarse, so the file is kept open to stop a replacement from reusing its inode number.
    held_ = io::Fd{::open(path_.c_str(), O_RDONLY | O_CLOEXEC)};
    const std::string held_path = fmt::format("/proc/self/fd/{}", held_.get());
    // Take the version before reading, or what is appended meanwhile would be missed.
    const std::string version = file_version(held_path);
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

// Serves one container, and is its way to the engine's resolver.
class ContainerServer final : private dns::Upstream {
 public:
  ContainerServer(std::shared_ptr<ContainerSockets> sockets, dns::RecordSource& record_source)
      : sockets_(std::move(sockets)), job_(dns::serve(*sockets_->udp, *sockets_->tcp, record_source, &client_)) {}

  void set_address(Ipv4 address) { client_.address = address; }
  void stop_new_queries() { sockets_->udp->stop_new_datagrams(); }

 private:
  static HostPort source() { return {to_string(unredirected_source)}; }
  HostPort address() const override { return {to_string(dns::embedded_resolver_address), dns::port}; }

  Result<io::DatagramSocketPtr> connect_udp() const override {
    return sockets_->sandbox.enter([this] { return io::connect_udp_as(source(), address()); });
  }

  Async<Result<io::StreamPtr>> connect_tcp() const override {
    std::optional<Async<Result<io::StreamPtr>>> connecting;
    const auto open = [&] {
      connecting.emplace(io::connect_tcp_as(source(), address()));
      return Result<>{};
    };
    if (const auto entered = sockets_->sandbox.enter(open); !entered) co_return propagate(entered);
    auto stream = co_await *connecting;
    co_return stream;
  }

  std::shared_ptr<ContainerSockets> sockets_;
  dns::RedirectedClient client_{{}, *this};
  io::Job job_;
};

class ResolverProcess {
 public:
  explicit ResolverProcess(Dirs dirs) : dirs_(std::move(dirs)), record_source_(dirs_) {}

  // Returns once this process answers everywhere, beside any earlier one.
  Async<Result<>> start() {
    const auto router = Namespace::open(router_path(dirs_));
    if (!router) co_return propagate(router, "the resolver is started by `shoal daemon`, on a node in a cluster");
    record_source_.records();
    if (const auto opened = router->enter([this] { return open_router_sockets(); }); !opened) co_return opened;
    router_queries_ = io::Job{dns::serve(*udp_, *tcp_, record_source_)};
    auto redirector = DnsRedirector::open(*router, [this, alive = std::weak_ptr{alive_}](RedirectChange change) {
      io::post([this, alive, change = std::move(change)] {
        if (!alive.expired()) apply(change);
      });
    });
    if (!redirector) co_return propagate(redirector);
    redirector_ = std::move(*redirector);
    co_await sync();
    co_return Result<>{};
  }

  // Returns the reply to `sync_request`.
  Async<std::string> sync() {
    const auto call = [this] { return redirector_->sync(); };
    const auto problems = co_await worker_.run(call);
    if (!problems) log::warning("{}", problems.error().message);
    co_return problems ? to_json(*problems).dump() : "";
  }

  Async<> stop(bool is_leaving) {
    const auto remove = [this] {
      redirector_->remove_all();
      return true;
    };
    if (is_leaving) co_await worker_.run(remove);
    udp_->stop_new_datagrams();
    for (auto& [sandbox, server] : containers_) server.stop_new_queries();
    co_await io::sleep_for(drain_time);
  }

 private:
  Result<> open_router_sockets() {
    const HostPort where{to_string(resolver_address), dns::port};
    auto udp = io::bind_udp(where, io::Sharing::shared);
    if (!udp) return propagate(udp);
    auto tcp = io::listen_tcp(where, io::Sharing::shared);
    if (!tcp) return propagate(tcp);
    udp_ = std::move(*udp);
    tcp_ = std::move(*tcp);
    return {};
  }

  void apply(const RedirectChange& change) {
    if (change.sockets || !change.address) containers_.erase(change.sandbox);
    if (change.sockets) containers_.try_emplace(change.sandbox, change.sockets, record_source_);
    if (change.address) containers_.at(change.sandbox).set_address(*change.address);
  }

  Dirs dirs_;
  SavedRecordSource record_source_;
  io::DatagramSocketPtr udp_;
  io::ListenerPtr tcp_;
  io::Job router_queries_;
  std::map<std::string, ContainerServer> containers_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();  // For the changes that are still posted to the loop.
  std::unique_ptr<DnsRedirector> redirector_;
  io::Worker worker_;
};

struct Control {
  std::string instance;
  ResolverProcess* process = nullptr;
  io::Promise<std::string> exit_requested;
};

Async<> serve_control_connection(io::StreamPtr connection, Control& control) {
  std::ignore = co_await connection->write(control.instance);
  const auto request = co_await connection->read();
  if (!request || request->empty()) co_return;
  if (*request == sync_request) {
    std::string reply = co_await control.process->sync();
    std::ignore = co_await connection->write(std::move(reply));
    co_return;
  }
  control.exit_requested.set(*request);
  co_await io::sleep_for(resolver_timeout);  // Stay connected: a close means that the resolver has ended.
}

Async<> serve_control_socket(io::ListenerPtr listener, Control control) {
  const auto handle = [&](io::StreamPtr connection) {
    return serve_control_connection(std::move(connection), control);
  };
  co_await io::serve(*listener, handle, max_control_connections);
}

}  // namespace

Async<Result<>> run_resolver(Dirs dirs) {
  io::Job control_job;  // Declared first, so control connections close after the DNS sockets.
  ResolverProcess process{dirs};
  const auto started = co_await process.start();
  if (!started) co_return started;
  const auto previous_stopped = co_await stop_resolver(dirs, stop_request);
  if (!previous_stopped) co_return previous_stopped;
  co_await process.sync();  // A container may have joined meanwhile.

  auto listener = io::listen_local(resolver_socket_path(dirs));
  if (!listener) co_return propagate(listener);
  const io::Future<std::string> exit_requested;
  const Control control{resolver_instance_id(dirs), &process, exit_requested.promise()};
  control_job = io::Job{serve_control_socket(std::move(*listener), control)};
  const std::string request = co_await exit_requested;
  co_await process.stop(request == leave_request);
  co_return Result<>{};
}

}  // namespace shoal::network

#include "app/host/host_doctor.hpp"

#include "app/host/docker_socket.hpp"
#include "app/host/login_environment.hpp"
#include "app/platform.hpp"
#include "base/text.hpp"
#include "engine/describe.hpp"
#include "ha/peer_directory.hpp"
#include "io/async/job.hpp"
#include "io/async/worker.hpp"
#include "io/net/datagram.hpp"
#include "io/net/socket.hpp"
#include "store/etcd_checks.hpp"

namespace shoal::app {
namespace {

constexpr Duration engine_check_timeout = 20s;
constexpr engine::ApiVersion api_of_engine_20_10{41};

std::set<network::Port> cluster_ports() {
  if (is_windows) return {{Protocol::tcp, default_control_port}, {Protocol::tcp, ha::peer_port}};
  return {{Protocol::tcp, default_control_port},
          {Protocol::tcp, ha::peer_port},
          {Protocol::udp, default_data_path_port},
          {Protocol::udp, wireguard_port}};
}

Async<Result<std::string>> check_engine(engine::Client& engine) {
  const auto version = co_await engine.negotiate_version();
  if (!version) co_return propagate(version);
  const auto description = co_await engine::describe_node(engine);
  if (!description) co_return propagate(description);
  const std::string& release = description->node.engine.version;
  if (version->newest < api_of_engine_20_10)
    co_return fail(ErrorKind::unsupported, "Docker Engine {} is too old; install 20.10 or later", release);
  co_return "Docker Engine " + release;
}

// A missing or unsafe etcd is no fault, because most nodes never need one.
std::string describe_etcd() {
  const auto version = store::installed_etcd_version();
  if (version) return fmt::format("{}.{}.{}", version->major, version->minor, version->patch);
  return "not needed on a worker or a lone manager: " + version.error().message;
}

Result<std::string> check_ports_are_free() {
  std::vector<std::string> free;
  std::vector<std::string> taken;
  for (const network::Port port : cluster_ports()) {
    const HostPort where{"0.0.0.0", port.number};
    const bool is_free =
        port.protocol == Protocol::tcp ? io::listen_tcp(where).has_value() : io::bind_udp(where).has_value();
    (is_free ? free : taken).push_back(to_string(port));
  }
  if (taken.empty()) return join(free, ", ") + " are free";
  return fail(ErrorKind::conflict, "another program uses {}; find it with `{}`, and stop it", join(taken, ", "),
              is_windows ? "netstat -abno" : "ss -lnptu");
}

Result<std::string> check_endpoint() {
  if (const auto kept = check_docker_socket_is_kept(); !kept) return propagate(kept);
  if (has_docker_socket()) return fmt::format("Shoal serves {}", docker_socket);
  return fmt::format(
      "{} leads to the engine, {}", docker_socket,
      has_login_endpoint() ? "and DOCKER_HOST leads logins to Shoal" : "until you run `shoal default-endpoint on`");
}

}  // namespace

Async<Diagnosis> examine_host(engine::Client& engine, network::DataPlane& data_plane) {
  Diagnosis diagnosis;
  auto engine_check = io::with_timeout(engine_check_timeout, "the engine's answer", check_engine(engine));
  const auto engine_version = co_await engine_check;
  diagnosis.add_host_check("engine", engine_version);
  if (!is_windows) diagnosis.add_host_check("endpoint", check_endpoint());
  const bool is_in_swarm = failed_with(engine_version, ErrorKind::conflict);
  diagnosis.add_host_check("ports", is_in_swarm ? "in use by Swarm" : check_ports_are_free());
  if (is_windows) co_return diagnosis;
  auto network_check = data_plane.check_host(cluster_ports());
  Diagnosis of_network = co_await network_check;
  std::ranges::move(of_network.host_checks, std::back_inserter(diagnosis.host_checks));
  std::ranges::move(of_network.findings, std::back_inserter(diagnosis.findings));
  io::Worker worker;
  const std::string etcd = co_await worker.run(describe_etcd);
  diagnosis.add_host_check("etcd", etcd);
  co_return diagnosis;
}

}  // namespace shoal::app

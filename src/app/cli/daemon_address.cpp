#include "app/cli/daemon_address.hpp"

#include "app/platform.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "engine/docker_config.hpp"
#include "io/async/job.hpp"
#include "io/net/socket.hpp"
#include "io/os/environment.hpp"
#include "io/os/file.hpp"
#include "io/os/piped_program.hpp"
#include "pki/secret.hpp"

namespace shoal::app {
namespace {

constexpr Duration daemon_connect_timeout = 15s;
constexpr std::uint16_t docker_plain_port = 2375;
constexpr std::uint16_t docker_tls_port = 2376;

using engine::docker_config_dir;
using engine::read_docker_json;

Result<io::TlsOptions> read_client_tls(const std::string& dir, bool verifies) {
  io::TlsOptions tls;
  for (const auto& [file, text] :
       {std::pair{"ca.pem", &tls.trusted}, {"cert.pem", &tls.certificates}, {"key.pem", &tls.key}}) {
    auto read = io::read_file(fmt::format("{}/{}", dir, file));
    if (!read && read.error().kind != ErrorKind::not_found) return propagate(read);
    *text = read.value_or("");
  }
  // TlsContext accepts any server if it is given no CA.
  if (verifies && trim(tls.trusted).empty())
    return fail(ErrorKind::invalid, "{}/ca.pem is missing or empty; put the server's CA there", dir);
  if (!verifies) tls.trusted.clear();
  return tls;
}

Result<DaemonAddress> with_tls_from(DaemonAddress daemon, const std::string& dir, bool verifies) {
  if (!daemon.url.starts_with("tcp://")) return daemon;
  auto tls = read_client_tls(dir, verifies);
  if (!tls) return propagate(tls);
  daemon.tls = std::move(*tls);
  return daemon;
}

Result<DaemonAddress> address_from_environment(const std::string& host) {
  DaemonAddress daemon{host.contains("://") ? host : "tcp://" + host, "DOCKER_HOST"};
  const bool verifies = !io::environment_variable("DOCKER_TLS_VERIFY").empty();
  if (!verifies && io::environment_variable("DOCKER_TLS").empty()) return daemon;
  const std::string dir = io::environment_variable("DOCKER_CERT_PATH");
  return with_tls_from(std::move(daemon), dir.empty() ? docker_config_dir() : dir, verifies);
}

// Docker keeps a context under the SHA-256 of its name.
Result<DaemonAddress> address_from_context(const std::string& name) {
  std::string id;
  for (const char byte : pki::sha256(name)) id += fmt::format("{:02x}", static_cast<std::uint8_t>(byte));
  const std::string store = docker_config_dir() + "/contexts";
  const auto meta = read_docker_json(fmt::format("{}/meta/{}/meta.json", store, id));
  if (!meta) return propagate(meta);
  const Json& endpoint = (*meta)["Endpoints"]["docker"];
  if (endpoint.is_null())
    return fail(ErrorKind::not_found, "there is no Docker context \"{}\"; `docker context ls` lists them", name);
  DaemonAddress daemon{endpoint["Host"].string(), "the Docker context " + name, name};
  const std::string tls_dir = fmt::format("{}/tls/{}/docker", store, id);
  const bool verifies = !endpoint["SkipTLSVerify"].boolean();
  return verifies && !io::exists(tls_dir) ? daemon : with_tls_from(std::move(daemon), tls_dir, verifies);
}

// The docker CLI on the other machine relays to its own endpoint, which has to be Shoal.
Result<io::StreamPtr> connect_by_ssh(std::string_view url) {
  const std::size_t path = url.find('/', std::string_view{"ssh://"}.size());
  if (path != std::string_view::npos && path + 1 < url.size())
    return fail(ErrorKind::unsupported,
                "{} names a socket; leave that out, and make Shoal that host's default endpoint", url);
  return io::open_program({"ssh", "-T", "-o", "ConnectTimeout=30", "--", std::string{url.substr(0, path)}, "docker",
                           "system", "dial-stdio"});
}

Async<Result<io::StreamPtr>> connect_by_tcp(std::string address, std::optional<io::TlsOptions> tls) {
  auto where = HostPort::parse(cut(address, '/').before);
  if (!where) co_return propagate(where);
  if (where->host.empty()) where->host = "localhost";
  if (where->port == 0) where->port = tls ? docker_tls_port : docker_plain_port;
  auto plain = co_await io::connect_tcp(*where);
  if (!plain || !tls) co_return plain;
  if (!tls->trusted.empty()) tls->server_host = where->host;
  const auto context = io::TlsContext::create(*tls);
  if (!context) co_return propagate(context);
  auto secured = co_await context->connect(std::move(*plain));
  if (!secured) co_return propagate(secured, fmt::format("connecting to {}", *where));
  secured->stream->keep_alive();
  co_return std::move(secured->stream);
}

}  // namespace

DaemonAddress local_address(std::string_view socket) {
  return {fmt::format("{}://{}", is_windows ? "npipe" : "unix", socket)};
}

Result<DaemonAddress> find_daemon(std::string_view context, std::string_view socket) {
  const std::string host = io::environment_variable("DOCKER_HOST");
  std::string name{trim(context)};
  if (name.empty() && host.empty()) name = io::environment_variable("DOCKER_CONTEXT");
  if (name.empty() && host.empty()) {
    const auto config = read_docker_json(docker_config_dir() + "/config.json");
    if (failed_with(config, ErrorKind::invalid))
      return fail(ErrorKind::invalid, "{}, or name the daemon with --socket", config.error().message);
    name = config.value_or(Json{})["currentContext"].string();
  }
  if (!name.empty() && name != "default") return address_from_context(name);
  return host.empty() ? local_address(socket) : address_from_environment(host);
}

Async<Result<io::StreamPtr>> connect_daemon(DaemonAddress daemon) {
  const std::size_t end = daemon.url.find("://");
  const std::string scheme = end != std::string::npos ? daemon.url.substr(0, end) : "";
  if (scheme == "ssh") co_return connect_by_ssh(daemon.url);
  if (scheme != "unix" && scheme != "npipe" && scheme != "tcp")
    co_return fail(ErrorKind::invalid, "Shoal cannot reach \"{}\"; write unix://, npipe://, tcp:// or ssh://",
                   daemon.url);
  std::string rest = daemon.url.substr(end + std::string_view{"://"}.size());
  auto connecting = scheme == "tcp" ? io::with_timeout(daemon_connect_timeout, "connecting to " + daemon.url,
                                                       connect_by_tcp(rest, daemon.tls))
                                    : io::connect_local(rest);
  auto stream = co_await connecting;
  co_return stream;
}

}  // namespace shoal::app

#include "app/remote_api.hpp"

#include "api/server.hpp"
#include "app/listen_address.hpp"
#include "base/log.hpp"
#include "io/async/job.hpp"
#include "io/os/file.hpp"
#include "protocol/credentials.hpp"

namespace shoal::app {
namespace {

constexpr Duration handshake_timeout = 10s;

Result<HostPort> parse_address(std::string_view text) {
  constexpr std::string_view scheme = "tcp://";
  const auto address = parse_listen_address(text.starts_with(scheme) ? text.substr(scheme.size()) : "");
  if (!address) return fail(ErrorKind::invalid, "--listen takes tcp://HOST:PORT, not \"{}\"", text);
  return *address;
}

bool is_loopback(const std::string& host) { return host == "::1" || Ipv4::parse(host).value_or(Ipv4{}).is_loopback(); }

Result<io::TlsContext> load_tls(const RemoteOptions& options) {
  io::TlsOptions tls{.requires_certificate = true};
  for (const auto& [flag, path, text] : {std::tuple{"--tlscacert", options.ca_path, &tls.trusted},
                                         std::tuple{"--tlscert", options.certificate_path, &tls.certificates},
                                         std::tuple{"--tlskey", options.key_path, &tls.key}}) {
    if (path.empty()) return fail(ErrorKind::invalid, "TLS needs --tlscacert, --tlscert and --tlskey; add {}", flag);
    auto read = io::read_file(path);
    if (!read) return propagate(read, flag);
    // An empty CA file must be refused, because TlsContext would then accept any client.
    if (read->empty()) return fail(ErrorKind::invalid, "{}: {} is empty", flag, path);
    *text = std::move(*read);
  }
  return io::TlsContext::create(tls);
}

}  // namespace

Result<std::optional<RemoteApi>> RemoteApi::open(const RemoteOptions& options) {
  const bool wants_tls = !options.ca_path.empty() || !options.certificate_path.empty() || !options.key_path.empty();
  if (options.listen.empty() && !wants_tls) return std::nullopt;
  if (options.listen.empty())
    return fail(ErrorKind::invalid, "the TLS flags are for --listen; add --listen tcp://HOST:PORT");
  const auto address = parse_address(options.listen);
  if (!address) return propagate(address);

  RemoteApi remote;
  if (wants_tls) {
    auto tls = load_tls(options);
    if (!tls) return propagate(tls);
    remote.tls_ = std::move(*tls);
  } else if (!is_loopback(address->host)) {
    return fail(ErrorKind::invalid,
                "without TLS, --listen takes only a loopback address, because the API gives root on every node; add "
                "--tlscacert, --tlscert and --tlskey");
  }
  auto listener = io::listen_tcp(*address);
  if (!listener)
    return fail(listener.error().kind, "{}; give --listen a free port at an address of this machine",
                listener.error().message);
  remote.listener_ = std::move(*listener);
  return remote;
}

Async<> RemoteApi::serve(api::Server& server, std::size_t max_connections) {
  if (tls_)
    return io::serve(*listener_, std::bind_front(&RemoteApi::serve_tls, this, std::ref(server)), max_connections);
  return io::serve(*listener_, std::bind_front(&api::Server::serve_plain_tcp, &server), max_connections);
}

Async<> RemoteApi::serve_tls(api::Server& server, io::StreamPtr connection) {
  const HostPort client = connection->remote_address();
  auto handshake = io::with_timeout(handshake_timeout, "the TLS handshake", tls_->accept(std::move(connection)));
  auto secured = co_await handshake;
  if (!secured) {
    log::info("refusing the API client at {}: {}", client, secured.error().message);
    co_return;
  }
  // If --tlscacert is the cluster's own CA, a grant's certificate passes here too, and must not make its holder an
  // admin.
  const std::string& certificate = secured->peer_chain.front();
  const Actor admin{.via = Via::certificate,
                    .name = pki::read_certificate(certificate).value_or(pki::CertificateInfo{}).subject.node};
  auto session =
      server.serve_remote(protocol::grant_holder_of(certificate).value_or(admin), std::move(secured->stream));
  co_await session;
}

}  // namespace shoal::app

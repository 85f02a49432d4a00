#include "migration/channel/credentials.hpp"

#include "io/async/job.hpp"
#include "io/net/socket.hpp"
#include "network/linux/host/port_sharing.hpp"
#include "protocol/transport.hpp"

namespace shoal::migration {
namespace {

Async<Result<SecureLink>> handshake(io::StreamPtr plain, protocol::Credentials own, bool is_server) {
  const auto context =
      io::TlsContext::create({.certificates = own.certificate, .key = own.key, .requires_certificate = true});
  if (!context) co_return propagate(context);
  auto securing = io::with_timeout(protocol::opening_timeout, "the TLS handshake",
                                   is_server ? context->accept(std::move(plain)) : context->connect(std::move(plain)));
  auto secured = co_await securing;
  if (!secured) co_return propagate(secured);
  const std::vector<std::string>& chain = secured->peer_chain;
  if (chain.size() < 2 || !pki::is_signed_by(chain[0], chain[1]) || !pki::is_signed_by(chain[1], own.trusted))
    co_return fail(ErrorKind::unauthorized, "the peer is not an enrolled node of this Swarm");
  auto peer = protocol::principal_of(chain[1]);
  if (!peer) co_return propagate(peer);
  co_return SecureLink{std::move(secured->stream), std::move(*peer)};
}

}  // namespace

Result<protocol::Credentials> delegate(const protocol::Credentials& of_swarm) {
  const auto key = pki::generate_key();
  if (!key) return propagate(key);
  // The dates are not checked, because the way back must work whenever Swarm's own certificate still does.
  const auto certificate = pki::issue_certificate({of_swarm.certificate, of_swarm.key}, {.node = "shoal-import"},
                                                  key->public_key, io::wall_time(), std::chrono::years{1});
  if (!certificate) return propagate(certificate);
  return protocol::Credentials{of_swarm.trusted, *certificate + of_swarm.certificate, key->private_key};
}

Async<Result<SecureLink>> accept_enrolled_node(io::StreamPtr plain, protocol::Credentials own) {
  return handshake(std::move(plain), std::move(own), true);
}

Async<Result<SecureLink>> connect_to_manager(HostPort address, protocol::Credentials own) {
  auto connecting =
      io::with_timeout(protocol::opening_timeout, "connecting", io::connect_tcp(address, network::shared_port_segment));
  auto plain = co_await connecting;
  if (!plain) co_return propagate(plain);
  auto link = co_await handshake(std::move(*plain), std::move(own), false);
  if (link && link->peer.role != NodeRole::manager)
    co_return fail(ErrorKind::unauthorized, "the peer is no manager of this Swarm");
  co_return link;
}

}  // namespace shoal::migration

#include "ha/peer_directory.hpp"

#include <algorithm>

#include "io/async/job.hpp"
#include "io/net/tls_pinned.hpp"
#include "protocol/transport.hpp"

namespace shoal::ha {
namespace {

constexpr Duration dial_timeout = 3s;

}  // namespace

void PeerDirectory::set_managers(const ManagerInfos& managers) {
  peers_.clear();
  std::string trusted = identity_.certificate;
  for (const auto& [id, info] : managers) {
    if (id == self_ || info.certificate.empty() || info.addresses.empty()) continue;
    trusted += info.certificate;
    peers_.emplace(id, info);
  }
  tls_ = io::TlsContext::create({.certificates = identity_.certificate,
                                 .key = identity_.key,
                                 .trusted = trusted,
                                 .requires_certificate = true,
                                 .ignore_dates = true});
}

Async<Result<protocol::Channel>> PeerDirectory::dial(NodeId manager) const {
  if (!tls_) co_return propagate(tls_);
  const auto peer = peers_.find(manager);
  if (peer == peers_.end()) co_return fail(ErrorKind::unavailable, "it has not taken up its role");
  std::vector<HostPort> addresses = peer->second.addresses;
  for (HostPort& address : addresses) address.port = peer_port;
  auto connection_attempt = io::with_timeout(dial_timeout, fmt::format("connecting to {}", addresses.front()),
                                             io::connect_pinned(*tls_, addresses, peer->second.certificate));
  auto stream = co_await connection_attempt;
  if (!stream) co_return propagate(stream);
  co_return protocol::Channel{std::move(*stream), protocol::max_manager_message_size};
}

Async<Result<PeerDirectory::Call>> PeerDirectory::accept(io::StreamPtr connection) const {
  if (!tls_) co_return propagate(tls_);
  auto handshake =
      io::with_timeout(protocol::opening_timeout, "the TLS handshake", tls_->accept(std::move(connection)));
  auto secured = co_await handshake;
  if (!secured) co_return propagate(secured);
  protocol::Channel channel{std::move(secured->stream), protocol::max_manager_message_size};
  auto first = co_await channel.receive(protocol::opening_timeout);
  if (!first) co_return propagate(first);
  const auto caller = std::ranges::find(peers_, secured->peer_chain.front(),
                                        [](const auto& entry) { return entry.second.certificate; });
  if (caller == peers_.end()) co_return fail(ErrorKind::forbidden, "the caller is not a manager");
  Call call{caller->first, std::move(channel), std::move(*first)};
  co_return call;
}

}  // namespace shoal::ha

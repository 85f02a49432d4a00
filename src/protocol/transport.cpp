#include "protocol/transport.hpp"

#include "io/async/job.hpp"
#include "io/net/socket.hpp"
#include "io/net/tls.hpp"
#include "pki/token.hpp"

namespace shoal::protocol {
namespace {

// The largest messages that a manager accepts from a joining node, and from a member.
constexpr std::size_t max_unauthenticated_message_size = 256 << 10;
constexpr std::size_t max_member_message_size = 16 << 20;

// The second manager's join is answered once the store has moved to etcd.
constexpr Duration join_timeout = 2min;
constexpr Duration election_timeout = 15s;
constexpr Duration election_poll_interval = 250ms;
constexpr Duration redirect_timeout = 2s;  // For each of the leader's addresses, of which some lead nowhere.

// The CA's certificate goes along, for a joining node to check against its token.
io::TlsOptions tls_options(const Credentials& credentials) {
  return {.certificates = credentials.certificate + credentials.trusted,
          .key = credentials.key,
          .trusted = credentials.trusted,
          .ignore_dates = true};
}

Async<Result<io::Secured>> connect_securely(HostPort address, io::TlsOptions options) {
  const auto context = io::TlsContext::create(options);
  if (!context) co_return propagate(context);
  auto plain = co_await io::connect_tcp(std::move(address), io::safe_segment);
  if (!plain) co_return propagate(plain);
  auto secured = co_await context->connect(std::move(*plain));
  co_return secured;
}

Async<Result<io::Secured>> dial(const HostPort& address, io::TlsOptions options, Duration timeout = opening_timeout) {
  return io::with_timeout(timeout, fmt::format("connecting to {}", address),
                          connect_securely(address, std::move(options)));
}

// Workers hold certificates of the same CA, and must not be able to pose as its manager.
Result<NodeId> identify_manager(const std::vector<std::string>& chain, const HostPort& address) {
  const auto principal = principal_of(chain.empty() ? "" : chain.front());
  if (principal && principal->role == NodeRole::manager) return principal->node;
  return fail(ErrorKind::forbidden, "{} is not a manager; use the address that `docker swarm join-token` prints",
              address);
}

Result<> check_token_vouches(const std::vector<std::string>& chain, std::string_view token, const HostPort& address) {
  for (const std::string& candidate : chain) {
    if (pki::token_matches_ca(token, candidate) && pki::is_signed_by(chain.front(), candidate)) return {};
  }
  return fail(ErrorKind::invalid,
              "remote CA does not match fingerprint: the join token is not for the cluster at {}; get a current one "
              "from `docker swarm join-token worker` there",
              address);
}

Async<Result<Channel>> dial_to_join(HostPort address, std::string token, Duration timeout) {
  auto dialling = dial(address, {}, timeout);
  auto secured = co_await dialling;
  if (!secured) {
    co_return fail(ErrorKind::unavailable,
                   "cannot reach a manager ({}); check the address, that `shoal daemon` runs there, and that its port "
                   "{}/tcp is open to this node",
                   secured.error().message, address.port);
  }
  const auto vouched = check_token_vouches(secured->peer_chain, token, address);
  if (!vouched) co_return propagate(vouched);
  if (const auto manager = identify_manager(secured->peer_chain, address); !manager) co_return propagate(manager);
  co_return Channel{std::move(secured->stream), max_unauthenticated_message_size};
}

// Asks the manager at that address, and then the leader if it names one.
Async<Result<Message>> ask_to_join(const HostPort& address, const Join& request) {
  auto channel = co_await dial_to_join(address, request.token, opening_timeout);
  if (!channel) co_return propagate(channel);
  const Message question = request;
  auto answer = co_await channel->ask(question, join_timeout);
  const auto* not_leader = answer ? std::get_if<NotLeader>(&*answer) : nullptr;
  if (not_leader == nullptr) co_return answer;
  for (const HostPort& leader : not_leader->leader) {
    channel = co_await dial_to_join(leader, request.token, redirect_timeout);
    if (!channel) continue;
    auto second = co_await channel->ask(question, join_timeout);
    co_return second;
  }
  co_return answer;
}

Result<CertificateIssued> read_admission(const Message& answer) {
  if (const auto* certified = std::get_if<CertificateIssued>(&answer)) return *certified;
  if (const auto* refused = std::get_if<Refused>(&answer)) return fail(ErrorKind::invalid, "{}", refused->reason);
  if (std::holds_alternative<NotLeader>(answer)) {
    return fail(ErrorKind::unavailable,
                "the managers have no leader that this node can reach; check `docker node ls` there, and that every "
                "manager's port is open to this node");
  }
  return fail(ErrorKind::unsupported, "the manager's answer is not known to this Shoal; upgrade it");
}

}  // namespace

Async<Result<Caller>> accept_node(io::StreamPtr plain, Credentials credentials) {
  const auto context = io::TlsContext::create(tls_options(credentials));
  if (!context) co_return propagate(context);
  auto handshake = io::with_timeout(opening_timeout, "the TLS handshake", context->accept(std::move(plain)));
  auto secured = co_await handshake;
  if (!secured) co_return propagate(secured);
  if (secured->peer_chain.empty())
    co_return Caller{{std::move(secured->stream), max_unauthenticated_message_size}, std::nullopt};
  const auto principal = principal_of(secured->peer_chain.front());
  if (principal) co_return Caller{{std::move(secured->stream), max_member_message_size}, *principal};
  auto holder = grant_holder_of(secured->peer_chain.front());
  if (!holder) co_return propagate(principal);
  co_return Caller{{std::move(secured->stream), max_unauthenticated_message_size}, std::nullopt, std::move(holder)};
}

Async<Result<Callee>> dial_manager(HostPort address, Credentials credentials) {
  auto dialling = dial(address, tls_options(credentials));
  auto secured = co_await dialling;
  if (!secured) co_return propagate(secured);
  const auto manager = identify_manager(secured->peer_chain, address);
  if (!manager) co_return propagate(manager);
  co_return Callee{{std::move(secured->stream), max_manager_message_size}, *manager};
}

Async<Result<Credentials>> join_cluster(HostPort address, Join request) {
  const auto key = pki::generate_key();
  if (!key) co_return propagate(key);
  request.public_key = key->public_key;
  request.release = this_release();

  const Instant deadline = io::now() + election_timeout;
  auto answer = co_await ask_to_join(address, request);
  while (answer && std::holds_alternative<NotLeader>(*answer) && io::now() < deadline) {
    co_await io::sleep_for(election_poll_interval);
    answer = co_await ask_to_join(address, request);
  }
  const auto certified = answer ? read_admission(*answer) : propagate(answer);
  if (!certified) co_return propagate(certified);
  co_return Credentials{certified->trusted, certified->certificate, key->private_key};
}

}  // namespace shoal::protocol

#include "network/dns/server.hpp"

#include <algorithm>
#include <random>

#include "base/random.hpp"
#include "io/async/job.hpp"

namespace shoal::network::dns {
namespace {

constexpr std::size_t max_forwarded = 2048;
constexpr std::size_t max_connections = 1024;
constexpr Duration idle_timeout = 10s;
constexpr Duration engine_timeout = 13s;  // The engine tries three servers, for 4 s each.

class Server {
 public:
  Server(io::DatagramSocket& udp, RecordSource& record_source, const RedirectedClient* redirected)
      : udp_(udp), record_source_(record_source), redirected_(redirected) {}

  Async<> serve_datagrams() {
    io::JobGroup replies;
    while (true) {
      auto datagram = co_await udp_.receive();
      if (datagram) replies.spawn(answer_datagram(std::move(*datagram)));
    }
  }

  Async<> serve_connection(io::StreamPtr stream) {
    const HostPort client = stream->remote_address();
    std::string received;
    while (true) {
      const auto message = co_await io::with_timeout(idle_timeout, "a query", read_message(*stream, received));
      if (!message) co_return;
      const auto reply = co_await reply_to(*message, client, Transport::tcp);
      if (!reply) co_return;
      const auto sent = co_await io::with_timeout(idle_timeout, "a reply", stream->write(frame(*reply)));
      if (!sent) co_return;
    }
  }

 private:
  Async<> answer_datagram(io::Datagram datagram) {
    const auto reply = co_await reply_to(datagram.data, datagram.from, Transport::udp);
    if (reply) std::ignore = udp_.send(*reply, datagram.from);  // If it is lost, the client retries.
  }

  Async<std::optional<std::string>> reply_to(std::string message, HostPort client, Transport transport) {
    const auto query = parse_query(message);
    if (!query) co_return encode_format_error(message);
    Decision decision = decide(*query, client);

    // Over the limit, external names fail at once, so that cluster names are still answered.
    if ((decision.ask_engine || decision.ask_host) && forwarded_ < max_forwarded) {
      const ForwardedQuery forwarded{std::move(message), query->id, transport};
      ++forwarded_;
      const auto reply = co_await pass_on(forwarded, decision);
      --forwarded_;
      if (reply && (!decision.answer || code_of_reply(*reply, query->id) == Code::success)) co_return *reply;
    }
    Answer answer = std::move(decision.answer).value_or(Answer{Code::server_failure});
    std::ranges::shuffle(answer.addresses, random_);
    co_return encode_reply(*query, answer, transport);
  }

  Decision decide(const Query& query, const HostPort& source) {
    const Ipv4 client = redirected_ != nullptr ? redirected_->address : Ipv4::parse(source.host).value_or(Ipv4{});
    const Position position = redirected_ != nullptr ? Position::before_engine : Position::behind_engine;
    const HostConfig& host = record_source_.host_config();
    return record_source_.records().decide(client, position, query, host.search);
  }

  Async<Result<std::string>> pass_on(ForwardedQuery query, Decision decision) {
    if (decision.ask_engine) {
      auto asking = io::with_timeout(engine_timeout, "the engine's resolver", ask(redirected_->engine, query));
      auto reply = co_await asking;
      // With live-restore a container outlives the engine, whose resolver then refuses the connection.
      if (reply || failed_with(reply, ErrorKind::timed_out) || !decision.ask_host) co_return reply;
    }
    auto reply = co_await forward(query, record_source_.host_config().servers);
    co_return reply;
  }

  io::DatagramSocket& udp_;
  RecordSource& record_source_;
  const RedirectedClient* redirected_;
  std::size_t forwarded_ = 0;
  std::minstd_rand random_{static_cast<std::uint32_t>(random_number())};
};

}  // namespace

Async<> serve(io::DatagramSocket& udp, io::Listener& tcp, RecordSource& record_source,
              const RedirectedClient* redirected) {
  Server server{udp, record_source, redirected};
  const auto handle = [&server](io::StreamPtr stream) { return server.serve_connection(std::move(stream)); };
  const io::Job datagrams{server.serve_datagrams()};
  co_await io::serve(tcp, handle, max_connections);
}

}  // namespace shoal::network::dns

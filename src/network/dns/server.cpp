#include "network/dns/server.hpp"

#include <algorithm>
#include <random>

#include "io/async/job.hpp"
#include "network/dns/forward.hpp"

namespace shoal::network::dns {
namespace {

constexpr std::size_t max_forwarded = 2048;
constexpr std::size_t max_connections = 1024;
constexpr Duration idle_timeout = 10s;

class Server {
 public:
  Server(io::DatagramSocket& udp, RecordSource& record_source) : udp_(udp), record_source_(record_source) {}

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
    const HostConfig& host = record_source_.host_config();
    Decision decision = record_source_.records().decide(Ipv4::parse(client.host).value_or(Ipv4{}), *query, host.search);

    // Over the limit, external names fail at once, so that cluster names are still answered.
    if (decision.forward && forwarded_ < max_forwarded) {
      const ForwardedQuery forwarded{std::move(message), query->id, transport};
      ++forwarded_;
      const auto reply = co_await forward(forwarded, host.servers);
      --forwarded_;
      if (reply && (!decision.answer || code_of_reply(*reply, query->id) != Code::no_such_name)) co_return *reply;
    }
    Answer answer = std::move(decision.answer).value_or(Answer{Code::server_failure});
    std::ranges::shuffle(answer.addresses, random_);
    co_return encode_reply(*query, answer, transport);
  }

  io::DatagramSocket& udp_;
  RecordSource& record_source_;
  std::size_t forwarded_ = 0;
  std::minstd_rand random_{std::random_device{}()};
};

}  // namespace

Async<> serve(io::DatagramSocket& udp, io::Listener& tcp, RecordSource& record_source) {
  Server server{udp, record_source};
  const auto handle = [&server](io::StreamPtr stream) { return server.serve_connection(std::move(stream)); };
  const io::Job datagrams{server.serve_datagrams()};
  co_await io::serve(tcp, handle, max_connections);
}

}  // namespace shoal::network::dns

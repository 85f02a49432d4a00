#include "migration/channel/manager_link.hpp"

#include "base/codec.hpp"
#include "base/log.hpp"
#include "io/async/sync.hpp"
#include "io/http/server.hpp"
#include "migration/channel/credentials.hpp"

namespace shoal::migration {
namespace {

constexpr Duration max_redial_pause = 2s;

Async<Result<std::optional<Reply>>> take_step(io::Exchange& exchange, NodeId caller, StepHandler handler) {
  const auto body = co_await exchange.read_body(max_message_size);
  auto order = body ? decode<Order>(*body) : propagate(body);
  if (!order) co_return propagate(order);
  const auto step = from_json<Step>(exchange.request().target.substr(1));
  if (!step)
    co_return fail(ErrorKind::unsupported, "it runs another version of Shoal; install the same one everywhere");
  auto reply = co_await handler(caller, *step, std::move(*order));
  co_return reply;
}

Async<> answer(const NodeId& caller, const StepHandler& handler, io::Exchange& exchange) {
  const auto reply = co_await take_step(exchange, caller, handler);
  io::Response response{.status = still_running_status};
  if (!reply) response = {.status = std::to_underlying(reply.error().kind), .body = reply.error().message};
  if (reply && *reply) response = io::json_response(200, encode(**reply));
  co_await exchange.respond(std::move(response));
}

}  // namespace

Async<> serve_manager(HostPort address, protocol::Credentials credentials, StepHandler handler) {
  const io::HttpLimits limits{.timeouts = {.request = silence_timeout, .idle = silence_timeout}};
  io::Backoff backoff{100ms, max_redial_pause};
  std::string last_error;
  while (true) {
    auto link = co_await connect_to_manager(address, credentials);
    const std::string error = link ? "" : link.error().message;
    if (std::exchange(last_error, error) != error && !link)
      log::info("import: the manager at {} is not enrolled, or cannot be reached: {}", address, error);
    const Instant connected_at = io::now();
    if (link) {
      auto serving = io::serve_http(std::move(link->stream), std::bind_front(answer, link->peer.node, handler), limits);
      co_await serving;
    }
    if (io::now() > connected_at + max_redial_pause) backoff.reset();
    co_await io::sleep_for(backoff.next());
  }
}

}  // namespace shoal::migration

#include "api/handlers/node_volumes.hpp"

#include "base/log.hpp"
#include "engine/volume_transfer.hpp"
#include "io/async/job.hpp"
#include "io/net/copy.hpp"

namespace shoal::api {
namespace {

template <class T>
Async<Result<T>> fail_when_client_leaves(io::Exchange& exchange) {
  co_await exchange.until_client_leaves();
  co_return fail(ErrorKind::unavailable, "the client has left");
}

template <class T>
HandlerResult reply_with_outcome(RequestContext& call, Async<Result<T>> work) {
  const auto outcome = co_await work;
  if (!outcome) co_return propagate(outcome);
  std::string body;
  if constexpr (!std::is_void_v<T>) body = encode(*outcome);
  co_await call.reply(std::move(body));
  co_return {};
}

// For work that only reads, and may take long.
template <class T>
HandlerResult reply_unless_client_leaves(RequestContext& call, Async<Result<T>> work) {
  return reply_with_outcome(call, io::race(std::move(work), fail_when_client_leaves<T>(call.exchange)));
}

}  // namespace

std::string node_volume_path(std::string_view volume, std::string_view action) {
  return fmt::format("/shoal/node/volumes/{}{}", io::escape(volume), action);
}

HandlerResult examine_node_volume(RequestContext& call) {
  return reply_unless_client_leaves(call, engine::examine_source_volume(call.context.engine, call.request.reference));
}

HandlerResult send_node_volume(RequestContext& call) {
  const auto archive = co_await engine::archive_volume(call.context.engine, call.request.reference);
  if (!archive) co_return propagate(archive);
  io::Response head;
  head.headers.set("Content-Type", "application/x-tar");
  auto sent = co_await call.exchange.begin(std::move(head));
  if (sent) sent = co_await io::copy_until_end(**archive, call.exchange);
  if (sent) co_await call.exchange.end();
  if (!sent) log::warning("sending volume {}: {}", call.request.reference, sent.error().message);
  co_return {};
}

HandlerResult digest_node_volume(RequestContext& call) {
  return reply_unless_client_leaves(call, engine::digest_volume(call.context.engine, call.request.reference));
}

HandlerResult prepare_node_volume(RequestContext& call) {
  const std::uint64_t size = parse_integer<std::uint64_t>(call.request.parameter("size")).value_or(0);
  return reply_with_outcome(call, engine::check_can_receive_volume(call.context.engine, call.request.reference, size));
}

HandlerResult receive_node_volume(RequestContext& call) {
  return reply_with_outcome(call, engine::receive_volume(call.context.engine, call.request.reference, call.exchange));
}

HandlerResult install_node_volume(RequestContext& call) {
  auto labels = co_await call.read_decoded<Labels>();
  if (!labels) co_return propagate(labels);
  HandlerResult replying =
      reply_with_outcome(call, engine::install_volume(call.context.engine, std::string{call.request.parameter("from")},
                                                      call.request.reference, std::move(*labels)));
  auto replied = co_await replying;
  co_return replied;
}

HandlerResult remove_node_volume(RequestContext& call) {
  return reply_with_outcome(call, engine::remove_volume(call.context.engine, call.request.reference));
}

}  // namespace shoal::api

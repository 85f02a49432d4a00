#include "protocol/calls.hpp"

namespace shoal::protocol {

CallId assign_call_id(Message& request) {
  if (auto* logs = std::get_if<SendLogs>(&request)) {
    logs->tunnel = random_id();
    return {CallId::Kind::tunnel, logs->tunnel};
  }
  if (auto* connect = std::get_if<ConnectNode>(&request)) {
    connect->tunnel = random_id();
    return {CallId::Kind::tunnel, connect->tunnel};
  }
  if (auto* image = std::get_if<SendImage>(&request)) {
    image->tunnel = random_id();
    return {CallId::Kind::tunnel, image->tunnel};
  }
  if (auto* measure = std::get_if<MeasureCpu>(&request)) {
    measure->id = random_id();
    return {CallId::Kind::measure_cpu, measure->id};
  }
  if (auto* examine = std::get_if<Examine>(&request)) {
    examine->id = random_id();
    return {CallId::Kind::examine, examine->id};
  }
  expect(std::holds_alternative<PromotionCheck>(request), "the message is a request that nodes answer");
  return {CallId::Kind::promotion_check, {}};
}

std::optional<CallId> call_answered_by(const Message& reply) {
  if (const auto* tunnel = std::get_if<Tunnel>(&reply)) return CallId{CallId::Kind::tunnel, tunnel->id};
  if (const auto* examined = std::get_if<Examined>(&reply)) return CallId{CallId::Kind::examine, examined->id};
  if (const auto* cpu = std::get_if<CpuMeasured>(&reply)) return CallId{CallId::Kind::measure_cpu, cpu->id};
  if (std::holds_alternative<PromotionCheckResult>(reply)) return CallId{CallId::Kind::promotion_check, {}};
  return std::nullopt;
}

Result<io::StreamPtr> stream_of(Reply reply) {
  const auto* tunnel = std::get_if<Tunnel>(&reply.message);
  if (tunnel == nullptr) return unknown_reply();
  if (tunnel->fault) return tunnel->fault->failure();
  if (!reply.stream) return fail(ErrorKind::unavailable, "the node answered without opening a stream; try again");
  reply.stream->keep_alive();
  return std::move(reply.stream);
}

Reply reply_with(Result<io::StreamPtr> stream) {
  if (!stream) return {Tunnel{{}, Fault::of(stream.error())}, nullptr};
  return {Tunnel{}, std::move(*stream)};
}

Failure unknown_reply() {
  return fail(ErrorKind::unsupported, "the leader's answer is not known to this Shoal; upgrade it");
}

}  // namespace shoal::protocol

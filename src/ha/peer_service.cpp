#include "ha/peer_service.hpp"

#include "protocol/commands.hpp"

namespace shoal::ha {

Async<> PeerService::serve(protocol::Channel channel, protocol::Message call) {
  protocol::Reply reply;
  if (state_.leadership && manager::Manager::can_answer(call)) {
    reply = co_await state_.leadership->manager().answer(std::move(call));
  } else {
    reply.message = co_await answer(std::move(call));
  }
  const auto sent = co_await channel.send(reply.message);
  if (!sent || !reply.stream) co_return;
  channel.stream().keep_alive();
  co_await io::splice(*reply.stream, channel.stream());
}

Async<protocol::Message> PeerService::answer(protocol::Message call) {
  if (std::holds_alternative<protocol::HealthCheck>(call)) {
    protocol::Health health = co_await check_health();
    co_return health;
  }
  if (auto* join = std::get_if<protocol::JoinEtcd>(&call)) {
    const auto accepted = co_await migration_.join_etcd(std::move(*join));
    co_return accepted ? protocol::Done{} : protocol::Done{protocol::Fault::of(accepted.error())};
  }
  if (auto* offer = std::get_if<protocol::StoreKeys>(&call)) {
    const auto saved = co_await key_rotation_.save_store_keys(std::move(offer->keys));
    if (!saved) co_return protocol::Done{protocol::Fault::of(saved.error())};
    co_return protocol::StoreKeys{state_.keyring.all()};
  }
  if (!state_.leadership) co_return protocol::NotLeader{};
  auto* request = std::get_if<protocol::Submit>(&call);
  if (request == nullptr) co_return protocol::Done{protocol::Fault::of(protocol::unknown_reply().error())};
  protocol::Message outcome = co_await submit(std::move(*request));
  co_return outcome;
}

Async<protocol::Message> PeerService::submit(protocol::Submit request) {
  auto submission = protocol::unpack(request);
  if (!submission) co_return protocol::Done{protocol::Fault::of(submission.error())};
  const auto result = co_await state_.leadership->submit(std::move(*submission));
  if (result && !*result) co_return protocol::NotLeader{};
  co_return protocol::pack(result ? Result<CommandResult>{**result} : propagate(result));
}

Async<protocol::Health> PeerService::check_health() {
  auto reading = io::with_timeout(quorum_read_timeout, "reading through the quorum", state_.read_through_quorum());
  const auto read = co_await reading;
  co_return protocol::Health{state_.supervisor && state_.supervisor->has_store(), read.has_value(),
                             read ? "" : read.error().message};
}

}  // namespace shoal::ha

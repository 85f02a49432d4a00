#include "simulation/etcd/transport.hpp"

#include "base/text.hpp"
#include "simulation/runtime.hpp"
#include "store/etcd.hpp"

namespace shoal::simulation::etcd {
namespace {

// Messages stay here. What crosses the network is a line with padding and the message's number.
struct SentMessages {
  std::map<std::uint64_t, Message> by_number;
  std::uint64_t count = 0;
};

Async<> write_until_broken(io::Stream& stream, std::string& unsent, io::WakeSignal& has_unsent) {
  while (true) {
    std::string lines = std::exchange(unsent, {});
    const auto written = co_await stream.write(std::move(lines));
    if (!written) co_return;
    co_await has_unsent.wait();
  }
}

}  // namespace

Transport::Transport(std::string socket_dir, const std::string& name)
    : socket_dir_(std::move(socket_dir)),
      listener_(must(io::listen_local(socket_dir_ + "/" + store::socket_name(name)))),
      serving_(io::serve(*listener_, std::bind_front(&Transport::keep_reading, this), SIZE_MAX)) {}

void Transport::send(Message message, std::size_t size) {
  const auto [entry, is_new] = peers_.try_emplace(message.to.name);
  Peer& peer = entry->second;
  if (is_new) peer.sending = io::Job{keep_sending(peer, socket_dir_ + "/" + store::socket_name(message.to.name))};
  auto& sent = seed_local<SentMessages>();
  sent.by_number.emplace(++sent.count, std::move(message));
  peer.unsent.append(size, ' ').append(std::to_string(sent.count)).push_back('\n');
  peer.has_unsent.wake();
}

Async<Message> Transport::receive() {
  while (inbox_.empty()) co_await has_message_.wait();
  Message message = std::move(inbox_.front());
  inbox_.pop_front();
  co_return message;
}

Async<> Transport::keep_sending(Peer& peer, std::string socket) {
  while (true) {
    while (peer.unsent.empty()) co_await peer.has_unsent.wait();
    const auto stream = co_await io::connect_local(socket);
    if (stream)
      co_await io::race(write_until_broken(**stream, peer.unsent, peer.has_unsent), io::until_closed(**stream));
    peer.unsent.clear();
  }
}

Async<> Transport::keep_reading(io::StreamPtr stream) {
  std::string input;
  while (true) {
    const auto data = co_await stream->read();
    if (!data || data->empty()) co_return;
    input += *data;
    const std::size_t whole = input.rfind('\n') + 1;
    for (const std::string_view word : words(std::string_view{input}.substr(0, whole))) {
      auto sent = seed_local<SentMessages>().by_number.extract(parse_integer<std::uint64_t>(word).value_or(0));
      check(!sent.empty(), "a tunnel has repeated or damaged a message of Raft's");
      inbox_.push_back(std::move(sent.mapped()));
    }
    input.erase(0, whole);
    has_message_.notify_all();
  }
}

}  // namespace shoal::simulation::etcd

#include "network/relay/datagrams.hpp"

#include <map>

#include "io/async/job.hpp"
#include "io/async/sync.hpp"

namespace shoal::network {
namespace {

constexpr Duration udp_stream_idle_timeout = 90s;
constexpr std::size_t max_queued_bytes = 256 << 10;
constexpr std::size_t max_udp_clients = 4096;
constexpr std::size_t length_size = 2;

class UdpStream final : public io::Stream {
 public:
  UdpStream(io::DatagramSocket& socket, HostPort local, HostPort peer)
      : socket_(socket), local_(std::move(local)), peer_(std::move(peer)) {}
  UdpStream(io::DatagramSocketPtr own, HostPort peer) : UdpStream(*own, own->address(), std::move(peer)) {
    own_ = std::move(own);
    receive_job_ = io::Job{receive_loop()};
  }

  void deliver(std::string_view datagram) {
    if (received_.size() > max_queued_bytes) return;
    received_.append({static_cast<char>(datagram.size() >> 8), static_cast<char>(datagram.size())}).append(datagram);
    used_at_ = io::now();
    changed_.notify_all();
  }

  Async<Result<std::string>> read() override {
    while (received_.empty() && !has_ended_ && io::now() < used_at_ + udp_stream_idle_timeout)
      co_await changed_.wait_until(used_at_ + udp_stream_idle_timeout);
    co_return std::exchange(received_, {});
  }

  Async<Result<>> write(std::string data) override {
    unsent_ += data;
    std::string_view rest = unsent_;
    while (rest.size() >= length_size) {
      const std::size_t size = static_cast<std::uint8_t>(rest[0]) << 8 | static_cast<std::uint8_t>(rest[1]);
      if (rest.size() < length_size + size) break;
      std::ignore = socket_.send(rest.substr(length_size, size), peer_);  // UDP may lose it.
      rest.remove_prefix(length_size + size);
    }
    unsent_ = std::string{rest};
    used_at_ = io::now();
    co_return {};
  }

  void finish_writing() override {
    has_ended_ = true;
    changed_.notify_all();
  }

  HostPort local_address() const override { return local_; }
  HostPort remote_address() const override { return peer_; }

 private:
  // A receive error means that the peer has gone. Ending the stream lets the next datagram choose another backend.
  Async<> receive_loop() {
    auto datagram = co_await own_->receive();
    while (datagram) {
      deliver(datagram->data);
      datagram = co_await own_->receive();
    }
    finish_writing();
  }

  io::DatagramSocketPtr own_;
  io::DatagramSocket& socket_;
  HostPort local_;
  HostPort peer_;
  std::string received_;
  std::string unsent_;
  Instant used_at_ = io::now();
  bool has_ended_ = false;
  io::Condition changed_;
  io::Job receive_job_;
};

}  // namespace

io::StreamPtr as_stream(io::DatagramSocketPtr socket, HostPort peer) {
  return std::make_unique<UdpStream>(std::move(socket), std::move(peer));
}

Async<> serve_datagrams(io::DatagramSocket& socket, std::function<Async<>(io::Stream&)> handle,
                        ReplySocket reply_socket) {
  struct Client {
    std::unique_ptr<UdpStream> stream;
    io::Job job;
  };
  std::map<std::pair<HostPort, HostPort>, Client> clients;
  while (true) {
    const auto datagram = co_await socket.receive();
    if (!datagram) continue;
    const std::pair ends{datagram->from, datagram->to};
    if (!clients.contains(ends)) {
      if (clients.size() >= max_udp_clients) continue;
      auto own = reply_socket ? reply_socket(datagram->to, datagram->from) : nullptr;
      if (!own) continue;
      Client& client = clients[ends];
      client.stream = *own ? std::make_unique<UdpStream>(std::move(*own), datagram->from)
                           : std::make_unique<UdpStream>(socket, socket.address(), datagram->from);
      client.job = io::Job{handle(*client.stream), [&clients, ends] { clients.erase(ends); }};
    }
    clients.at(ends).stream->deliver(datagram->data);
  }
}

}  // namespace shoal::network

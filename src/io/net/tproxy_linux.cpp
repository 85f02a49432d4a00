#include "io/net/tproxy.hpp"

#include "io/net/asio_socket.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/udp.hpp>
#include <cstring>

namespace shoal::io {
namespace {

namespace asio = boost::asio;
using Tcp = asio::ip::tcp;
using Udp = asio::ip::udp;
template <int Name>
using IpFlag = asio::detail::socket_option::boolean<IPPROTO_IP, Name>;

template <class Protocol>
typename Protocol::endpoint endpoint_of(const HostPort& where) {
  return {asio::ip::address_v4{Ipv4::parse(where.host).value_or(Ipv4{}).bits}, where.port};
}

HostPort host_port_of(const sockaddr_in& address) {
  return {to_string(Ipv4{ntohl(address.sin_addr.s_addr)}), ntohs(address.sin_port)};
}

template <class AnySocket>
ErrorCode open_at(AnySocket& socket, const typename AnySocket::endpoint_type& endpoint, bool has_port) {
  ErrorCode error;
  socket.open(endpoint.protocol(), error);
  if (!error) socket.set_option(IpFlag<IP_TRANSPARENT>{true}, error);
  if (!error && has_port) socket.set_option(SocketFlag<SO_REUSEADDR>{true}, error);
  if (!error) socket.bind(endpoint, error);
  return error;
}

class TransparentSocket final : public DatagramSocket {
 public:
  TransparentSocket(Udp::socket socket, HostPort address) : socket_(std::move(socket)), address_(std::move(address)) {}

  Async<Result<Datagram>> receive() override {
    while (true) {
      const Future<> readable;
      socket_.async_wait(Udp::socket::wait_read, [promise = readable.promise()](ErrorCode) { promise.set({}); });
      co_await readable;
      if (auto datagram = take()) co_return std::move(*datagram);
      if (errno != EAGAIN) co_return fail_errno("receiving a datagram");
    }
  }

  Result<> send(std::string_view data, const HostPort& to) override {
    ErrorCode error;
    socket_.send_to(asio::buffer(data), endpoint_of<Udp>(to), 0, error);
    if (error) return fail_socket(error, fmt::format("sending to {}", to));
    return {};
  }

  void stop_new_datagrams() override { expect(false, "a transparent socket is never handed over"); }
  HostPort address() const override { return address_; }

 private:
  std::optional<Datagram> take() {
    static std::array<char, 65536> buffer;  // Shared: it is never in use across a wait.
    iovec data{buffer.data(), buffer.size()};
    sockaddr_in from{};
    sockaddr_in to{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof to)> control{};
    msghdr message{&from, sizeof from, &data, 1, control.data(), control.size(), 0};
    const ssize_t size = ::recvmsg(socket_.native_handle(), &message, MSG_DONTWAIT);
    if (size < 0) return std::nullopt;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message)) std::memcpy(&to, CMSG_DATA(header), sizeof to);
    return Datagram{{buffer.data(), static_cast<std::size_t>(size)}, host_port_of(from), host_port_of(to)};
  }

  Udp::socket socket_;
  HostPort address_;
};

Result<DatagramSocketPtr> open_udp(const HostPort& where, const std::optional<HostPort>& peer) {
  Udp::socket socket{context()};
  ErrorCode error = open_at(socket, endpoint_of<Udp>(where), where.port != 0);
  if (!error) socket.non_blocking(true, error);
  if (!error) socket.set_option(IpFlag<IP_RECVORIGDSTADDR>{true}, error);
  if (!error && peer) socket.connect(endpoint_of<Udp>(*peer), error);
  if (error) return fail_socket(error, fmt::format("opening a UDP socket at {}", where));
  return std::make_unique<TransparentSocket>(std::move(socket), where);
}

Async<Result<StreamPtr>> refuse(Failure failure) { co_return failure; }

}  // namespace

Result<ListenerPtr> listen_transparently(const HostPort& where) {
  Acceptor acceptor{context()};
  ErrorCode error = open_at(acceptor, endpoint_of<Tcp>(where), true);
  if (!error) acceptor.listen(Acceptor::max_listen_connections, error);
  if (error) return fail_socket(error, fmt::format("listening on {}", where));
  return to_listener(std::move(acceptor));
}

Result<DatagramSocketPtr> bind_transparently(const HostPort& where) { return open_udp(where, std::nullopt); }

Result<DatagramSocketPtr> connect_udp_as(const HostPort& from, const HostPort& to) { return open_udp(from, to); }

Async<Result<StreamPtr>> connect_tcp_as(const HostPort& from, const HostPort& to) {
  Socket socket{context()};
  if (const ErrorCode error = open_at(socket, endpoint_of<Tcp>(from), from.port != 0))
    return refuse(fail_socket(error, fmt::format("connecting from {}", from)));
  return connect(std::move(socket), endpoint_of<Tcp>(to), to_string(to));
}

}  // namespace shoal::io

#include "io/net/datagram.hpp"

#include "io/net/asio_stream.hpp"

#include <boost/asio/ip/icmp.hpp>
#include <boost/asio/ip/udp.hpp>
#include <boost/asio/ip/v6_only.hpp>

namespace shoal::io {
namespace {

namespace asio = boost::asio;
using Udp = asio::ip::udp;

using Icmp = asio::ip::icmp;

template <class Protocol>
class AsioDatagramSocket final : public DatagramSocket {
  using Native = typename Protocol::socket;

 public:
  AsioDatagramSocket(Native socket, bool is_v6) : socket_(std::move(socket)), is_v6_(is_v6) {}

  Async<Result<Datagram>> receive() override {
    static std::array<char, 65536> buffer;  // Shared: it is never in use across a wait.
    while (true) {
      // Waiting first, even with datagrams queued, keeps a flood from starving the rest of the loop.
      const Future<> readable;
      socket_.async_wait(Native::wait_read, [promise = readable.promise()](ErrorCode) { promise.set({}); });
      co_await readable;
      typename Protocol::endpoint from;
      ErrorCode error;
      const std::size_t size = socket_.receive_from(asio::buffer(buffer), from, 0, error);
      if (error == asio::error::would_block) continue;
      if (error) co_return fail_socket(error, "receiving a datagram");
      co_return Datagram{{buffer.data(), size}, to_host_port(from.address(), from.port())};
    }
  }

  Result<> send(std::string_view data, const HostPort& to) override {
    ErrorCode error;
    auto address = asio::ip::make_address(to.host, error);
    if (is_v6_ && address.is_v4()) address = asio::ip::make_address_v6(asio::ip::v4_mapped, address.to_v4());
    if (!error) socket_.send_to(asio::buffer(data), {address, to.port}, 0, error);
    if (error) return fail_socket(error, fmt::format("sending to {}", to));
    return {};
  }

  // A connected socket receives only from its peer, so connecting it to itself stops new datagrams.
  void stop_new_datagrams() override {
    ErrorCode ignored;
    socket_.connect(socket_.local_endpoint(ignored), ignored);
  }

  HostPort address() const override {
    ErrorCode ignored;
    const auto local = socket_.local_endpoint(ignored);
    return to_host_port(local.address(), local.port());
  }

 private:
  Native socket_;
  bool is_v6_;
};

#ifdef _WIN32
const asio::detail::socket_option::boolean<IPPROTO_IP, IP_DONTFRAGMENT> never_fragment{true};
#else
const asio::detail::socket_option::integer<IPPROTO_IP, IP_MTU_DISCOVER> never_fragment{IP_PMTUDISC_PROBE};
#endif

enum class Role { bound, shared, ipv6_only, unfragmented, connected };

Result<DatagramSocketPtr> open(const HostPort& where, Role role) {
  ErrorCode error;
  const Udp::endpoint endpoint{asio::ip::make_address(where.host, error), where.port};
  const bool is_v6 = endpoint.address().is_v6();
  Udp::socket socket{context()};
  if (!error) socket.open(endpoint.protocol(), error);
  if (!error) socket.non_blocking(true, error);
  if (!error && is_v6) socket.set_option(asio::ip::v6_only{role == Role::ipv6_only}, error);
#ifdef _WIN32
  if (!error && role == Role::bound) socket.set_option(OwnPort{true}, error);
#endif
  if (!error && role == Role::shared) socket.set_option(SharePort{true}, error);
  if (!error && role == Role::unfragmented) socket.set_option(never_fragment, error);
  if (!error) role == Role::connected ? socket.connect(endpoint, error) : socket.bind(endpoint, error);
  if (error) return fail_socket(error, fmt::format("opening a UDP socket for {}", where));
  return std::make_unique<AsioDatagramSocket<Udp>>(std::move(socket), is_v6);
}

}  // namespace

Result<DatagramSocketPtr> bind_udp(const HostPort& where, Sharing sharing) {
  if (sharing == Sharing::ipv6_only) return open(where, Role::ipv6_only);
  return open(where, sharing == Sharing::shared ? Role::shared : Role::bound);
}

Result<DatagramSocketPtr> bind_unfragmented_udp(const HostPort& where) { return open(where, Role::unfragmented); }

Result<DatagramSocketPtr> connect_udp(const HostPort& peer) { return open(peer, Role::connected); }

Result<DatagramSocketPtr> open_icmp() {
  ErrorCode error;
  Icmp::socket socket{context()};
  socket.open(Icmp::v4(), error);
  if (!error) socket.non_blocking(true, error);
  if (error) return fail_socket(error, "opening an ICMP socket");
  return std::make_unique<AsioDatagramSocket<Icmp>>(std::move(socket), false);
}

}  // namespace shoal::io

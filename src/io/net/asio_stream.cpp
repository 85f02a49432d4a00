#include "io/net/asio_stream.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/error.hpp>
#include <cstring>

// Windows has these options since version 1709, but MinGW's headers lack them.
#ifndef TCP_KEEPIDLE
#define TCP_KEEPIDLE 3
#define TCP_KEEPCNT 16
#define TCP_KEEPINTVL 17
#endif

namespace shoal::io {

namespace asio = boost::asio;

template class AsioStream<Socket>;

Failure fail_socket(const ErrorCode& error, std::string_view what) {
  ErrorKind kind = ErrorKind::unavailable;
  if (error == asio::error::address_in_use) kind = ErrorKind::conflict;
  if (error == asio::error::access_denied) kind = ErrorKind::forbidden;
  return fail(kind, "{}: {}", what, error.message());
}

HostPort to_host_port(const asio::ip::address& address, std::uint16_t port) {
  const bool mapped = address.is_v6() && address.to_v6().is_v4_mapped();
  if (mapped) return {asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string(), port};
  return {address.to_string(), port};
}

HostPort to_host_port(const Socket::endpoint_type& endpoint) {
  const int family = endpoint.protocol().family();
  if (family != asio::ip::tcp::v4().family() && family != asio::ip::tcp::v6().family()) return {};
  asio::ip::tcp::endpoint tcp;
  std::memcpy(tcp.data(), endpoint.data(), std::min(endpoint.size(), tcp.capacity()));
  return to_host_port(tcp.address(), tcp.port());
}

void set_unsent_limit([[maybe_unused]] Socket::lowest_layer_type& socket, [[maybe_unused]] int bytes) {
#ifdef TCP_NOTSENT_LOWAT
  ErrorCode not_tcp;
  socket.set_option(asio::detail::socket_option::integer<IPPROTO_TCP, TCP_NOTSENT_LOWAT>{bytes}, not_tcp);
#endif
}

void enable_keep_alive(Socket::lowest_layer_type& socket) {
  using asio::detail::socket_option::integer;
  ErrorCode not_tcp;
  socket.set_option(Socket::keep_alive{true}, not_tcp);
  socket.set_option(integer<IPPROTO_TCP, TCP_KEEPIDLE>{20}, not_tcp);
  socket.set_option(integer<IPPROTO_TCP, TCP_KEEPINTVL>{10}, not_tcp);
  socket.set_option(integer<IPPROTO_TCP, TCP_KEEPCNT>{4}, not_tcp);
}

// A truncated TLS stream counts as ended, because our half-close sends no close_notify. That is safe: what runs over
// TLS either frames its own messages or is proxied TCP, which could be truncated anyway.
bool is_end_of_stream(const ErrorCode& error) {
  if (error == asio::error::broken_pipe) return true;  // How a named pipe tells a reader of its end.
  return error == asio::error::eof || error == asio::ssl::error::stream_truncated;
}

}  // namespace shoal::io

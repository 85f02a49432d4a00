// Listening and connecting, for every kind of stream socket. For src/io's .cpp files only.
#pragma once

#include "io/net/asio_stream.hpp"
#include "io/net/socket.hpp"

#include <boost/asio/basic_socket_acceptor.hpp>

namespace shoal::io {

using Acceptor = boost::asio::basic_socket_acceptor<boost::asio::generic::stream_protocol>;
using Endpoint = Socket::endpoint_type;

ListenerPtr to_listener(Acceptor acceptor);
Async<Result<StreamPtr>> connect(Socket socket, Endpoint endpoint, std::string name);

}  // namespace shoal::io

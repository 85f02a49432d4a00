shoal_library(io
  SOURCES
    asio_library.cpp asio_stream.cpp child_linux.cpp datagram.cpp file_linux.cpp http_connection.cpp http_message.cpp
    http_parser.cpp http_proxy.cpp http_server.cpp job.cpp json_lines.cpp loop.cpp mounts_linux.cpp process_linux.cpp
    serve.cpp socket.cpp stream.cpp sync.cpp tls.cpp url.cpp worker.cpp
  USES base
  PRIVATE Boost::url OpenSSL::SSL Threads::Threads
  TESTS async_test.cpp http_test.cpp)
target_compile_definitions(shoal_io PRIVATE BOOST_ASIO_SEPARATE_COMPILATION BOOST_ASIO_NO_DEPRECATED)

shoal_library(io
  SOURCES
    asio_library.cpp asio_stream.cpp datagram.cpp file.cpp http_connection.cpp http_message.cpp http_parser.cpp
    http_proxy.cpp http_server.cpp job.cpp json_lines.cpp loop.cpp pinned.cpp serve.cpp socket.cpp stream.cpp sync.cpp
    tls.cpp url.cpp worker.cpp
  LINUX child_linux.cpp file_linux.cpp local_linux.cpp mounts_linux.cpp process_linux.cpp transparent_linux.cpp
  WINDOWS file_windows.cpp local_windows.cpp process_windows.cpp system_windows.cpp
  USES base
  PRIVATE Boost::url OpenSSL::SSL Threads::Threads
  TESTS async_test.cpp http_test.cpp)
target_compile_definitions(shoal_io PRIVATE BOOST_ASIO_SEPARATE_COMPILATION BOOST_ASIO_NO_DEPRECATED)

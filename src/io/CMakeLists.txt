# The simulation replaces the SEPARATE sources at link time, or the functions that they call.
shoal_library(io USES base PRIVATE Boost::url OpenSSL::SSL Threads::Threads ${abseil_time} ${nghttp2}
  SEPARATE async/loop.cpp async/worker.cpp net/local_linux.cpp net/socket.cpp net/tls_pinned.cpp)
target_compile_definitions(shoal_io PRIVATE BOOST_ASIO_SEPARATE_COMPILATION BOOST_ASIO_NO_DEPRECATED)

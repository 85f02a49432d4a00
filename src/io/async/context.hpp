// The Asio context behind the loop. For src/io's .cpp files only.
#pragma once

#include <utility>  // Boost 1.81's Asio uses std::exchange without including it.

#include <boost/asio/io_context.hpp>

namespace shoal::io {

// On a LoopThread it is that thread's own, and on every other thread it is the control thread's.
boost::asio::io_context& context();

}  // namespace shoal::io

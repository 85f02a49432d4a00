// Asio's compiled part, built once rather than in every file that uses it.
#include <utility>

#include <boost/asio/impl/src.hpp>
#include <boost/asio/ssl/impl/src.hpp>

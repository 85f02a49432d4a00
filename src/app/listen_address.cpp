#include "app/listen_address.hpp"

namespace shoal::app {

std::optional<HostPort> parse_listen_address(std::string_view text) {
  auto address = HostPort::parse(text).value_or(HostPort{});
  if (address.port == 0) return std::nullopt;
  if (address.host.empty()) address.host = "0.0.0.0";
  if (address.host == "localhost") address.host = "127.0.0.1";
  return address;
}

}  // namespace shoal::app

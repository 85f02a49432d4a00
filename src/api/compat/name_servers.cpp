#include "api/compat/name_servers.hpp"

#include <algorithm>
#include <functional>

#include "io/http/url.hpp"

namespace shoal::api {

Result<> check_name_servers(const ContainerSpec& container) {
  if (!container.dns) return {};
  const auto invalid = std::ranges::find_if_not(container.dns->nameservers, io::is_ip_address);
  if (invalid == container.dns->nameservers.end()) return {};
  return fail(ErrorKind::invalid,
              "the name server \"{}\" is not an IP address; give its address, without a port or spaces", *invalid);
}

void hide_invalid_name_servers(ContainerSpec& container) {
  if (container.dns) std::erase_if(container.dns->nameservers, std::not_fn(io::is_ip_address));
}

}  // namespace shoal::api

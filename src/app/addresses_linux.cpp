#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include "app/addresses.hpp"

namespace shoal::app {

std::vector<HostInterface> host_interfaces() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner{first, ::freeifaddrs};
  std::vector<HostInterface> interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET || (entry->ifa_flags & IFF_UP) == 0)
      continue;
    const auto* address = reinterpret_cast<const sockaddr_in*>(entry->ifa_addr);
    interfaces.push_back({entry->ifa_name, {ntohl(address->sin_addr.s_addr)}});
  }
  return interfaces;
}

}  // namespace shoal::app

// What the host's resolv.conf says about names outside the cluster.
#pragma once

#include <vector>

#include "base/address.hpp"

namespace shoal::network::dns {

struct HostConfig {
  std::vector<HostPort> servers;    // Never empty: as in the C library, the default is the host itself.
  std::vector<std::string> search;  // In lower case, without the final dot.
};

HostConfig parse_resolv_conf(std::string_view text);

}  // namespace shoal::network::dns

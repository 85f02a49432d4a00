// Networks that ask for encryption, which the data plane cannot give. They can be made, so that a stack deploys whole,
// but nothing gets an address on one: it would be sent in plain text.
#pragma once

#include "model/network.hpp"

namespace shoal::plan {

// Why nothing can run on the network, if that is so.
inline std::optional<std::string> lacks_encryption(const Network& network) {
  const auto option = network.spec.options.find("encrypted");
  if (!is_overlay(network) || option == network.spec.options.end() || option->second == "false") return std::nullopt;
  return fmt::format(
      "nothing will run on network {}, because encrypted overlays are not supported; create it without the option "
      "`encrypted`, and connect the nodes through a VPN",
      network.spec.name);
}

}  // namespace shoal::plan

#include "model/lease.hpp"

#include "base/codec.hpp"

namespace shoal {

std::optional<Ipv4> guest_resolver(const Network& network, std::optional<Ipv4> address) {
  const IpamRange* range = address ? range_of(network, *address) : nullptr;
  return range != nullptr ? range->gateway : std::nullopt;
}

Fields<Guest> Guest::fields() {
  return {
      field<&Guest::container>("ContainerID"),
      field<&Guest::names>("Names"),
      field<&Guest::running>("Running"),
      field<&Guest::may_leave>("MayLeave"),
      field<&Guest::has_other_resolver>("HasOtherResolver"),
  };
}

Fields<Lease> Lease::fields() {
  return {
      field<&Lease::id>("ID"),           field<&Lease::node>("NodeID"), field<&Lease::network>("NetworkID"),
      field<&Lease::address>("Address"), field<&Lease::guest>("Guest"), field<&Lease::fence>("Fence"),
  };
}

}  // namespace shoal

#include "model/objects/lease.hpp"

#include "base/codec.hpp"

namespace shoal {

std::optional<Ipv4> attachment_resolver(const Network& network, std::optional<Ipv4> address) {
  const IpamRange* range = address ? range_of(network, *address) : nullptr;
  return range != nullptr ? range->gateway : std::nullopt;
}

Fields<AttachedContainer> AttachedContainer::fields() {
  return {
      field<&AttachedContainer::container>("ContainerID"),
      field<&AttachedContainer::names>("Names"),
      field<&AttachedContainer::running>("Running"),
      field<&AttachedContainer::has_egress>("MayLeave"),
      field<&AttachedContainer::has_other_resolver>("HasOtherResolver"),
  };
}

Fields<Lease> Lease::fields() {
  return {
      field<&Lease::id>("ID"),           field<&Lease::node>("NodeID"), field<&Lease::network>("NetworkID"),
      field<&Lease::address>("Address"), field<&Lease::guest>("Guest"), field<&Lease::barrier_revision>("Fence"),
  };
}

}  // namespace shoal

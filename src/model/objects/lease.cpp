#include "model/objects/lease.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<AttachedContainer> AttachedContainer::fields() {
  return {
      field<&AttachedContainer::container>("ContainerID"),
      field<&AttachedContainer::names>("Names"),
      field<&AttachedContainer::running>("Running"),
      field<&AttachedContainer::has_egress>("MayLeave"),
      field<&AttachedContainer::has_other_resolver>("HasOtherResolver"),
      field<&AttachedContainer::has_own_nameservers>("HasOwnNameservers"),
      field<&AttachedContainer::may_forward>("MayForward"),
  };
}

Fields<Lease> Lease::fields() {
  return {
      field<&Lease::id>("ID"),           field<&Lease::node>("NodeID"), field<&Lease::network>("NetworkID"),
      field<&Lease::address>("Address"), field<&Lease::guest>("Guest"), field<&Lease::barrier_revision>("Fence"),
  };
}

}  // namespace shoal

#include "model/objects/resources.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<NamedResource> NamedResource::fields() {
  return {field<&NamedResource::kind>("Kind"), field<&NamedResource::value>("Value")};
}

Fields<DiscreteResource> DiscreteResource::fields() {
  return {field<&DiscreteResource::kind>("Kind"), field<&DiscreteResource::value>("Value")};
}

Fields<GenericResource> GenericResource::fields() {
  return {field<&GenericResource::named>("NamedResourceSpec"),
          field<&GenericResource::discrete>("DiscreteResourceSpec")};
}

Fields<Resources> Resources::fields() {
  return {
      field<&Resources::nano_cpus>("NanoCPUs"),
      field<&Resources::memory_bytes>("MemoryBytes"),
      field<&Resources::generic>("GenericResources"),
  };
}

Fields<ResourceLimits> ResourceLimits::fields() {
  return {
      field<&ResourceLimits::nano_cpus>("NanoCPUs"),
      field<&ResourceLimits::memory_bytes>("MemoryBytes"),
      field<&ResourceLimits::pids>("Pids"),
  };
}

Fields<ResourceRequirements> ResourceRequirements::fields() {
  return {
      field<&ResourceRequirements::limits>("Limits"),
      field<&ResourceRequirements::reservations>("Reservations"),
      field<&ResourceRequirements::swap_bytes>("SwapBytes"),
      field<&ResourceRequirements::memory_swappiness>("MemorySwappiness"),
  };
}

Fields<Platform> Platform::fields() {
  return {field<&Platform::architecture>("Architecture"), field<&Platform::os>("OS")};
}

}  // namespace shoal

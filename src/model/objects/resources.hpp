// What a node offers, and what a task reserves or may use.
#pragma once

#include <optional>
#include <vector>

#include "model/objects/object.hpp"

namespace shoal {

// One particular device, such as the GPU with some UUID.
struct NamedResource {
  std::string kind;
  std::string value;

  bool operator==(const NamedResource&) const = default;
  static Fields<NamedResource> fields();
};

// A number of interchangeable units.
struct DiscreteResource {
  std::string kind;
  std::int64_t value = 0;

  bool operator==(const DiscreteResource&) const = default;
  static Fields<DiscreteResource> fields();
};

struct GenericResource {
  std::optional<NamedResource> named;
  std::optional<DiscreteResource> discrete;

  bool operator==(const GenericResource&) const = default;
  static Fields<GenericResource> fields();
};

struct Resources {
  std::int64_t nano_cpus = 0;
  std::int64_t memory_bytes = 0;
  std::vector<GenericResource> generic;

  bool operator==(const Resources&) const = default;
  static Fields<Resources> fields();
};

struct ResourceLimits {
  std::int64_t nano_cpus = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t pids = 0;

  bool operator==(const ResourceLimits&) const = default;
  static Fields<ResourceLimits> fields();
};

struct ResourceRequirements {
  std::optional<ResourceLimits> limits;
  std::optional<Resources> reservations;
  std::optional<std::int64_t> swap_bytes;
  std::optional<std::int64_t> memory_swappiness;

  bool operator==(const ResourceRequirements&) const = default;
  static Fields<ResourceRequirements> fields();
};

struct Platform {
  std::string architecture;
  std::string os;

  bool operator==(const Platform&) const = default;
  static Fields<Platform> fields();
};

}  // namespace shoal

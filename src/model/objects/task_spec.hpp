// The spec of each task of a service, which Docker's API calls TaskTemplate.
#pragma once

#include "model/objects/container_spec.hpp"
#include "model/objects/resources.hpp"

namespace shoal {

enum class RestartCondition { any, on_failure, none };
constexpr auto names(RestartCondition /*condition*/) { return std::array{"any", "on-failure", "none"}; }

inline constexpr Duration default_restart_delay = 5s;

struct RestartPolicy {
  RestartCondition condition = RestartCondition::any;
  std::optional<Duration> delay;
  std::uint64_t max_attempts = 0;  // 0 is unlimited.
  std::optional<Duration> window;

  bool operator==(const RestartPolicy&) const = default;
  static Fields<RestartPolicy> fields();
};

struct Spread {
  std::string descriptor;

  bool operator==(const Spread&) const = default;
  static Fields<Spread> fields();
};

struct PlacementPreference {
  std::optional<Spread> spread;

  bool operator==(const PlacementPreference&) const = default;
  static Fields<PlacementPreference> fields();
};

struct Placement {
  std::vector<std::string> constraints;
  std::vector<PlacementPreference> preferences;
  std::uint64_t max_replicas = 0;  // For each node; 0 is unlimited.
  std::vector<Platform> platforms;

  bool operator==(const Placement&) const = default;
  static Fields<Placement> fields();
};

struct NetworkAttachment {
  NetworkId target;  // A client may send a name here. What is stored is always an ID.
  std::vector<std::string> aliases;
  Labels driver_options;

  bool operator==(const NetworkAttachment&) const = default;
  static Fields<NetworkAttachment> fields();
};

enum class Runtime { container, plugin, attachment };
constexpr auto names(Runtime /*runtime*/) { return std::array{"container", "plugin", "attachment"}; }

struct TaskSpec {
  ContainerSpec container;
  std::optional<ResourceRequirements> resources;
  std::optional<RestartPolicy> restart_policy;
  std::optional<Placement> placement;
  std::vector<NetworkAttachment> networks;
  std::optional<Driver> log_driver;
  std::uint64_t force_update = 0;
  Runtime runtime = Runtime::container;

  bool operator==(const TaskSpec&) const = default;
  static Fields<TaskSpec> fields();
};

}  // namespace shoal

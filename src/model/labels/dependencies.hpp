// The label shoal.after: the services and jobs that a service's tasks wait for.
#pragma once

#include "base/error.hpp"
#include "model/objects/object.hpp"

namespace shoal {

inline constexpr std::string_view after_label = "shoal.after";

struct Dependency {
  std::string name;
  bool only_started = false;  // "NAME:started" waits for neither health nor completion.

  bool operator==(const Dependency&) const = default;
};

[[nodiscard]] Result<std::vector<Dependency>> parse_dependencies(std::string_view text);
std::vector<Dependency> dependencies_of(const Labels& service_labels);

}  // namespace shoal

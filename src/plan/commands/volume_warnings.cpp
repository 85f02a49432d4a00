#include "plan/commands/volume_warnings.hpp"

#include "base/text.hpp"
#include "model/volumes/storage.hpp"

namespace shoal::plan {

std::vector<std::string> volume_warnings(const ServiceSpec& spec) {
  const auto starts_first = [](const auto& config) { return config && config->order == UpdateOrder::start_first; };
  const std::vector<std::string> volumes = mount_sources(spec.task.container, is_lasting_volume);
  if (volumes.empty() || (!starts_first(spec.update) && !starts_first(spec.rollback))) return {};
  return {fmt::format(
      "with the {} order start-first, the old and the new task of {} write to volume {} at the same time; use "
      "stop-first unless the program is made for that",
      starts_first(spec.update) ? "update" : "rollback", spec.name, join(volumes, ", "))};
}

}  // namespace shoal::plan

#include "model/state/label_index.hpp"

#include "model/labels/autoscale.hpp"
#include "model/labels/dependencies.hpp"
#include "model/labels/host_options.hpp"
#include "model/validate/labels.hpp"

namespace shoal {

void LabelIndex::enter(const Change<Service>& change) {
  if (change.before && change.after && change.before->spec.labels == change.after->spec.labels) return;
  if (change.before) set(*change.before, false);
  if (change.after) set(*change.after, true);
}

std::set<std::string> LabelIndex::devices() const {
  std::set<std::string> paths;
  for (const auto& [path, services] : by_device_.groups()) paths.insert(paths.end(), path);
  return paths;
}

void LabelIndex::set(const Service& service, bool is_present) {
  const Labels& labels = service.spec.labels;
  if (labels.empty()) return;
  if (const std::string stack = stack_of(labels); !stack.empty()) by_stack_.set(stack, service.id, is_present);
  for (const std::string_view key : {after_label, autoscale_label, image_label}) {
    if (labels.contains(std::string{key})) by_label_.set(key, service.id, is_present);
  }
  for (const Device& device : host_options_of(labels).devices) by_device_.set(device.host_path, service.id, is_present);
}

}  // namespace shoal

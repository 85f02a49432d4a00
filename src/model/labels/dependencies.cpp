#include "model/labels/dependencies.hpp"

#include "model/labels/label_text.hpp"
#include "model/validate/name.hpp"

namespace shoal {

Result<std::vector<Dependency>> parse_dependencies(std::string_view text) {
  constexpr std::size_t max_dependencies = 64;
  const auto items = list_items(text);
  if (items.empty() || items.size() > max_dependencies)
    return fail(ErrorKind::invalid, "it takes from 1 to {} names", max_dependencies);
  std::vector<Dependency> dependencies;
  for (const std::string_view item : items) {
    const auto [name, condition] = cut(item, ':');
    if (name.empty() || !consists_of(name, "_-") || !equal_ignoring_case(condition.value_or("started"), "started"))
      return fail(ErrorKind::invalid, "\"{}\" is neither NAME nor NAME:started", item);
    dependencies.push_back({std::string{name}, condition.has_value()});
  }
  return dependencies;
}

std::vector<Dependency> dependencies_of(const Labels& service_labels) {
  const std::string_view text = label_text(service_labels, after_label);
  return text.empty() ? std::vector<Dependency>{} : parse_dependencies(text).value_or(std::vector<Dependency>{});
}

}  // namespace shoal

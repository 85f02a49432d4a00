#include "swarm/conversion/lost_fields.hpp"

#include <algorithm>
#include <array>

namespace shoal::swarm {
namespace {

// A mount's consistency means nothing on Linux.
constexpr std::array<std::string_view, 1> fields_without_effect{"Consistency"};

bool is_zero(const Json& value) {
  const std::string text = value.dump();
  return text == "null" || text == "false" || text == "0" || text == R"("")";
}

void add_lost_fields(std::vector<std::string>& lost, const std::string& path, const Json& given, const Json& kept) {
  if (const auto* members = given.get_if<Json::Object>()) {
    for (const auto& [key, value] : *members) {
      if (std::ranges::count(fields_without_effect, key) == 0)
        add_lost_fields(lost, path.empty() ? key : fmt::format("{}.{}", path, key), value, kept[key]);
    }
  } else if (const auto* items = given.get_if<Json::Array>()) {
    for (std::size_t i = 0; i < items->size(); ++i)
      add_lost_fields(lost, path, (*items)[i], i < kept.items().size() ? kept.items()[i] : Json{});
  } else if (kept.is_null() && !is_zero(given) && std::ranges::count(lost, path) == 0) {
    lost.push_back(path);
  }
}

}  // namespace

std::vector<std::string> lost_fields(const Json& given, const Json& kept) {
  std::vector<std::string> lost;
  add_lost_fields(lost, "", given, kept);
  return lost;
}

}  // namespace shoal::swarm

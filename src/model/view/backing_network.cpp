#include "model/view/backing_network.hpp"

namespace shoal {
namespace {

constexpr std::string_view backing_prefix = "shoal.";

}  // namespace

std::string backing_name(const Network& network) {
  if (network.predefined) return network.spec.name;
  return fmt::format("{}{}.{}", backing_prefix, network.spec.name, network.id);
}

std::optional<BackingName> parse_backing_name(std::string_view engine_name) {
  if (!engine_name.starts_with(backing_prefix)) return std::nullopt;
  engine_name.remove_prefix(backing_prefix.size());
  const std::size_t dot = engine_name.rfind('.');
  if (dot == std::string_view::npos || engine_name.size() - dot - 1 != id_length) return std::nullopt;
  return BackingName{{std::string{engine_name.substr(dot + 1)}}, std::string{engine_name.substr(0, dot)}};
}

}  // namespace shoal

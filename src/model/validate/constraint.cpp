#include "model/validate/constraint.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/validate/name.hpp"

namespace shoal {
namespace {

bool is_valid_key(std::string_view key) {
  const bool starts_well =
      key.size() > 1 && (key.front() == '_' || (is_alphanumeric(key.front()) && key.front() > '9'));
  return starts_well && consists_of(key, "-_.");
}

bool is_valid_value(std::string_view value) { return !value.empty() && consists_of(value, ":-_. \t*()?+[]\\^$|/"); }

std::optional<std::string_view> label_under(std::string_view prefix, const Labels& labels, std::string_view key) {
  if (key.size() <= prefix.size() || !equal_ignoring_case(key.substr(0, prefix.size()), prefix)) return std::nullopt;
  const auto found = labels.find(std::string{key.substr(prefix.size())});
  return found != labels.end() ? std::string_view{found->second} : "";
}

std::optional<std::string_view> attribute_at(const Node& node, std::string_view key) {
  if (equal_ignoring_case(key, "node.id")) return node.id.text.view();
  if (equal_ignoring_case(key, "node.hostname")) return node.description.hostname;
  if (equal_ignoring_case(key, "node.role")) return to_string(node.spec.role);
  if (equal_ignoring_case(key, "node.platform.os")) return node.description.platform.os;
  if (equal_ignoring_case(key, "node.platform.arch")) return node.description.platform.architecture;
  return label_at(node, key);
}

// Whether the node's address matches `wanted`. Empty if `wanted` is neither an address nor a range.
std::optional<bool> has_address(const Node& node, std::string_view wanted) {
  const auto address = Ipv4::parse(node.status.address);
  if (const auto range = Cidr::parse(wanted)) return address && range->contains(*address);
  if (Ipv4::parse(wanted) || wanted.contains(':')) return equal_ignoring_case(node.status.address, wanted);
  return std::nullopt;
}

// Engines name architectures as uname does, and images as Go does.
std::string_view go_architecture(std::string_view name) {
  if (name == "x86_64") return "amd64";
  if (name == "aarch64") return "arm64";
  return name;
}

}  // namespace

Result<Constraint> Constraint::parse(std::string_view text) {
  const std::size_t equal_at = text.find("==");
  const std::size_t at = equal_at != std::string_view::npos ? equal_at : text.find("!=");
  if (at == std::string_view::npos) {
    return fail(ErrorKind::invalid, "constraint expected one operator from ==, !=; write \"{}\" as key==value", text);
  }
  const std::string_view key = trim(text.substr(0, at));
  const std::string_view value = trim(text.substr(at + 2));
  if (!is_valid_key(key)) {
    return fail(ErrorKind::invalid, "key '{}' is invalid; use one such as node.role or node.labels.NAME", key);
  }
  if (!is_valid_value(value)) {
    return fail(ErrorKind::invalid, "value '{}' is invalid; give one that is not empty, without quotes", value);
  }
  return Constraint{std::string{key}, at == equal_at, std::string{value}};
}

bool Constraint::admits(const Node& node) const {
  if (equal_ignoring_case(key, "node.ip")) return has_address(node, value) == equal;
  const auto actual = attribute_at(node, key);
  return actual && equal_ignoring_case(*actual, value) == equal;
}

std::optional<std::string_view> label_at(const Node& node, std::string_view key) {
  const auto own = label_under("node.labels.", node.spec.labels, key);
  return own ? own : label_under("engine.labels.", node.description.engine.labels, key);
}

NodeSelector::NodeSelector(const std::optional<Placement>& placement) {
  if (!placement) return;
  platforms_ = placement->platforms;
  for (const std::string& text : placement->constraints) {
    constraints_.push_back(Constraint::parse(text).value_or(Constraint{}));
  }
}

bool NodeSelector::meets_constraints(const Node& node) const {
  return std::ranges::all_of(constraints_, [&](const Constraint& constraint) { return constraint.admits(node); });
}

bool NodeSelector::supports_platform(const Node& node) const {
  const Platform& actual = node.description.platform;
  const auto matches = [&](const Platform& wanted) {
    return (wanted.os.empty() || wanted.os == actual.os) &&
           (wanted.architecture.empty() ||
            go_architecture(wanted.architecture) == go_architecture(actual.architecture));
  };
  return platforms_.empty() || std::ranges::any_of(platforms_, matches);
}

}  // namespace shoal

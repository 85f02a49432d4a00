// Which nodes a placement admits, by constraint and by platform.
#pragma once

#include "model/objects/node.hpp"
#include "model/objects/task_spec.hpp"

namespace shoal {

// "key == value" or "key != value".
struct Constraint {
  std::string key;
  bool equal = true;
  std::string value;

  [[nodiscard]] static Result<Constraint> parse(std::string_view text);

  // An unknown key admits no node.
  bool admits(const Node& node) const;
  bool operator==(const Constraint&) const = default;
};

// The node's value for a key "node.labels.NAME" or "engine.labels.NAME": "" if the label is missing, and nullopt if the
// key has another form.
std::optional<std::string_view> label_at(const Node& node, std::string_view key);

// A placement, parsed once to be tried on many nodes.
class NodeSelector {
 public:
  explicit NodeSelector(const std::optional<Placement>& placement);

  bool meets_constraints(const Node& node) const;
  bool supports_platform(const Node& node) const;
  bool admits(const Node& node) const { return meets_constraints(node) && supports_platform(node); }

 private:
  std::vector<Constraint> constraints_;
  std::vector<Platform> platforms_;
};

}  // namespace shoal

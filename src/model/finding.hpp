// What `shoal doctor` reports.
#pragma once

#include <vector>

#include "base/enum.hpp"
#include "model/objects/object.hpp"

namespace shoal {

// One way in which the cluster is not as it should be.
struct Finding {
  std::string node;     // Its host name. Empty for a task that has no node yet, and for a service.
  std::string subject;  // Such as "task web.1.abc", "network back" or "kernel".
  std::string cause;
  std::string remedy;

  bool operator==(const Finding&) const = default;
  static Fields<Finding> fields();
};

using Findings = std::vector<Finding>;

// From one of our messages, which are written "cause; remedy". `remedy` is for one that names none.
Finding to_finding(std::string subject, std::string_view message, std::string_view remedy);

enum class PathKind { none, direct, wireguard, relayed };
constexpr auto names(PathKind /*kind*/) { return std::array{"none", "direct", "wireguard", "relayed"}; }

// One way in which one node sends to another. Nodes are named by their host names.
struct PathReport {
  std::string from;
  std::string to;
  PathKind kind = PathKind::none;
  std::string via;        // The peer's address, or the relay.
  Duration round_trip{};  // Zero until it has been measured.
  std::uint32_t mtu = 0;  // On the wire.

  bool operator==(const PathReport&) const = default;
  static Fields<PathReport> fields();
};

struct Diagnosis {
  std::vector<std::string> nodes;  // The host names of those whose engine and kernel were examined.
  Findings findings;
  std::vector<PathReport> paths;

  static Fields<Diagnosis> fields();
};

}  // namespace shoal

// What `shoal doctor` reports.
#pragma once

#include <vector>

#include "base/enum.hpp"
#include "model/objects/object.hpp"

namespace shoal {

// One way in which the cluster is not as it should be.
struct Finding {
  std::string node;     // The node's host name. Empty for a service, and for a task that has no node yet.
  std::string subject;  // Such as "task web.1.abc", "network back" or "kernel".
  std::string cause;
  std::string remedy;

  bool operator==(const Finding&) const = default;
  static Fields<Finding> fields();
};

using Findings = std::vector<Finding>;

// Splits an error message of the form "cause; remedy" into a finding. `remedy` is used if the message names none.
Finding to_finding(std::string subject, std::string_view message, std::string_view remedy);

enum class PathKind { none, direct, wireguard, relayed };
constexpr auto names(PathKind /*kind*/) { return std::array{"none", "direct", "wireguard", "relayed"}; }

// A network path from one node to another. Nodes are given by their host names.
struct PathReport {
  std::string from;
  std::string to;
  PathKind kind = PathKind::none;
  std::string via;        // The peer's address, or the relay.
  Duration round_trip{};  // Zero until it has been measured.
  std::uint32_t mtu = 0;  // The path's MTU, before the tunnel's overhead is taken off.

  bool operator==(const PathReport&) const = default;
  static Fields<PathReport> fields();
};

struct Diagnosis {
  std::vector<std::string> nodes;  // The host names of the nodes whose engine and kernel were checked.
  Findings findings;
  std::vector<PathReport> paths;

  static Fields<Diagnosis> fields();
};

}  // namespace shoal

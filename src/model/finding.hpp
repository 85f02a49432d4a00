// What `shoal doctor` reports.
#pragma once

#include <vector>

#include "base/enum.hpp"
#include "base/error.hpp"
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

enum class TcpPath { nftables, ebpf, ebpf_on_nic };
constexpr auto names(TcpPath /*path*/) { return std::array{"nftables", "ebpf", "ebpf-nic"}; }

// What carries TCP connections through a node's router, and why.
struct FastPathReport {
  std::string node;
  TcpPath kind = TcpPath::nftables;
  std::string reason;

  static Fields<FastPathReport> fields();
};

// Something about a host that was checked, and is no fault.
struct HostCheck {
  std::string subject;
  std::string result;

  static Fields<HostCheck> fields();
};

struct Diagnosis {
  std::vector<std::string> nodes;  // The host names of the nodes whose engine and kernel were checked.
  Findings findings;
  std::vector<PathReport> paths;
  std::vector<HostCheck> host_checks;  // Only from a node that is in no cluster.
  std::vector<FastPathReport> fast_paths;

  // Records a check's result, or its error as a finding.
  void add_host_check(std::string subject, const Result<std::string>& outcome);

  static Fields<Diagnosis> fields();
};

}  // namespace shoal

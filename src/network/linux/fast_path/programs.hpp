// The fast path's eBPF programs and maps in the kernel, over libbpf. Every call blocks.
//
// Nothing is pinned. An attached program keeps its maps alive, and the next daemon finds them through it.
#pragma once

#include "network/linux/fast_path/flow_table.hpp"
#include "network/linux/fast_path/plan.hpp"

namespace shoal::network {

// The maps that pass from one set of programs to the next.
struct ConnectionMaps {
  io::Fd flows;
  io::Fd flow_entries;
  io::Fd accepting;

  // Those of the loaded program that has this ID.
  [[nodiscard]] static Result<ConnectionMaps> of_program(std::uint32_t id);

  [[nodiscard]] Result<> set_accepting(bool is_accepting) const;
};

struct Program {
  io::Fd descriptor;
  std::uint32_t id = 0;
};

class Programs {
 public:
  // Loads them with maps that hold the plan and have room for as much again. It attaches nothing.
  [[nodiscard]] static Result<Programs> load(const FastPathPlan& plan, const ConnectionMaps* earlier);

  const Program& route() const { return route_; }
  const Program& to_nic() const { return to_nic_; }
  const Program& from_nic() const { return from_nic_; }
  const ConnectionMaps& connection_maps() const { return connection_maps_; }
  const std::shared_ptr<const FlowTable>& flow_table() const { return flow_table_; }

  // Each fails as `conflict` if a map is full. After any failure, the maps must not be used further.
  [[nodiscard]] Result<> set(const FastPathPlan& wanted);
  // For the plans of the two sides of a TopologyDelta.
  [[nodiscard]] Result<> apply_delta(const FastPathPlan& before, const FastPathPlan& after);
  // Does nothing if the address is no member.
  [[nodiscard]] Result<> set_hop(Ipv4 member, const bpf::hop& hop);

 private:
  Programs() = default;

  Program route_;
  Program to_nic_;
  Program from_nic_;
  ConnectionMaps connection_maps_;
  std::shared_ptr<const FlowTable> flow_table_;
  std::map<std::string_view, io::Fd> maps_;  // Those of the plan, by their names.
  FastPathPlan plan_;                        // What they hold.
};

}  // namespace shoal::network

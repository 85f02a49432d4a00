// The connections that the fast path carries. Every call blocks, and may come from any thread.
#pragma once

#include <functional>
#include <span>

#include "io/os/file.hpp"
#include "network/linux/fast_path/flow_entries.hpp"

namespace shoal::network {

// As `for_each_flow` is for conntrack. `map` is a descriptor of the map `flows`.
[[nodiscard]] Result<> for_each_fast_flow(int map, const std::function<void(const Flow&)>& visit);

class FlowTable {
 public:
  // `forget` is the program `shoal_forget`.
  FlowTable(io::Fd map, io::Fd forget) : map_(std::move(map)), forget_(std::move(forget)) {}

  int map() const { return map_.get(); }

  // Spares a newer connection from the same port.
  [[nodiscard]] Result<> forget(std::span<const Flow> flows) const;
  // Deletes the connections that have ended or are idle, and returns how many are left.
  [[nodiscard]] Result<std::size_t> expire() const;

 private:
  Result<> forget(std::span<const bpf::forgotten_flow> flows) const;

  io::Fd map_;
  io::Fd forget_;
};

}  // namespace shoal::network

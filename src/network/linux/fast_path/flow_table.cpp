#include "network/linux/fast_path/flow_table.hpp"

#include <bpf/bpf.h>
#include <linux/if_ether.h>

#include <algorithm>

namespace shoal::network {
namespace {

template <class Visit>
Result<> for_each_entry(int map, Visit visit) {
  constexpr std::uint32_t batch_size = 512;
  std::vector<bpf::flow_key> keys(batch_size);
  std::vector<bpf::flow> entries(batch_size);
  std::uint32_t position = 0;
  for (void* start = nullptr;; start = &position) {
    std::uint32_t count = batch_size;
    const int error = bpf_map_lookup_batch(map, start, &position, keys.data(), entries.data(), &count, nullptr);
    if (error != 0 && error != -ENOENT) return fail_errno("listing the fast path's connections");
    for (std::uint32_t i = 0; i < count; ++i) visit(keys[i], entries[i]);
    if (error == -ENOENT) return {};
  }
}

}  // namespace

Result<> for_each_fast_flow(int map, const std::function<void(const Flow&)>& visit) {
  return for_each_entry(map, [&](const bpf::flow_key& key, const bpf::flow& entry) {
    if (!entry.is_reply && !entry.is_abandoned) visit(to_flow(key, entry));
  });
}

Result<> FlowTable::forget(std::span<const Flow> flows) const {
  std::vector<bpf::forgotten_flow> forgotten;
  std::ranges::transform(flows, std::back_inserter(forgotten), to_forgotten);
  return forget(forgotten);
}

Result<std::size_t> FlowTable::expire() const {
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now().time_since_epoch());
  std::vector<bpf::forgotten_flow> expired;
  std::vector<bpf::forgotten_flow> expired_if_nearly_full;
  std::size_t entries = 0;
  const auto listed = for_each_entry(map_.get(), [&](const bpf::flow_key& key, const bpf::flow& entry) {
    ++entries;
    if (has_expired(entry, now, false)) {
      expired.push_back({key, entry.id});
    } else if (has_expired(entry, now, true)) {
      expired_if_nearly_full.push_back({key, entry.id});
    }
  });
  if (!listed) return propagate(listed);
  const auto flows_left = [&] { return (entries - expired.size()) / 2; };
  if (flows_left() > bpf::max_flows / 2) std::ranges::copy(expired_if_nearly_full, std::back_inserter(expired));
  if (const auto forgotten = forget(expired); !forgotten) return propagate(forgotten);
  return flows_left();
}

Result<> FlowTable::forget(std::span<const bpf::forgotten_flow> flows) const {
  std::vector<std::byte> frame;
  while (!flows.empty()) {
    const auto batch = flows.first(std::min<std::size_t>(flows.size(), bpf::max_forgotten_flows));
    flows = flows.subspan(batch.size());
    frame.assign(ETH_HLEN, std::byte{});
    std::ranges::copy(std::as_bytes(batch), std::back_inserter(frame));
    bpf_test_run_opts run{.sz = sizeof run, .data_in = frame.data(), .data_size_in = static_cast<__u32>(frame.size())};
    if (bpf_prog_test_run_opts(forget_.get(), &run) != 0) return fail_errno("forgetting the fast path's connections");
  }
  return {};
}

}  // namespace shoal::network

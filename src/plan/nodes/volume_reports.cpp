#include "plan/nodes/volume_reports.hpp"

#include "model/validate/name.hpp"
#include "model/volumes/volume_index.hpp"
#include "plan/nodes/node_reports.hpp"

namespace shoal::plan {
namespace {

constexpr std::size_t max_volume_name_bytes = 255;

// The names are shown to users, and stored on every manager.
std::map<std::string, NodeVolume> plausible_volumes(const VolumeReport& report) {
  std::map<std::string, NodeVolume> volumes;
  for (const NodeVolume& volume : report.present) {
    if (volumes.size() == max_volumes_per_node) break;
    if (volume.name.size() > max_volume_name_bytes || volume.driver.size() > max_volume_name_bytes) continue;
    if (consists_of(volume.name, "_.-/:") && consists_of(volume.driver, "_.-/:@"))
      volumes[volume.name] = {volume.name, volume.driver, volume.is_shared, false,
                              volume.stack.substr(0, max_volume_name_bytes)};
  }
  return volumes;
}

void forget_volumes(Batch& batch, const VolumeAffinity& known, const Node& node, const std::set<std::string>& removed) {
  std::vector<std::string> names = volume_names_of(known);
  if (std::erase_if(names, [&removed](const std::string& name) { return removed.contains(name); }) == 0) return;
  // The affinity itself stays, or the slot's task history would recreate it.
  VolumeAffinity affinity = known;
  affinity.hostname = node.description.hostname;
  affinity.volume_names = std::move(names);
  if (affinity.volume_names.empty()) affinity.volumes.clear();
  batch.put(std::move(affinity));
}

}  // namespace

Batch record_volumes(const Snapshot& snapshot, const NodeId& id, const VolumeReport& report, const Context& context) {
  const Node* known = snapshot.find(id);
  if (known == nullptr) return {};
  std::map<std::string, NodeVolume> volumes = plausible_volumes(report);
  std::set<std::string> removed{report.removed.begin(), report.removed.end()};
  std::erase_if(removed, [&volumes](const std::string& name) { return volumes.contains(name); });

  Batch batch;
  for (const auto& [affinity_id, affinity] : snapshot.all<VolumeAffinity>()) {
    if (affinity->node != id &&
        (affinity->hostname != known->description.hostname || node_of(snapshot, *affinity) != known))
      continue;
    forget_volumes(batch, *affinity, *known, removed);
    for (const std::string& name : volume_names_of(*affinity)) {
      const NodeVolume* earlier = find_volume(known->volumes, name);
      if (earlier == nullptr || removed.contains(name) || affinity->is_released) continue;
      // A plugin that is down lists nothing, and its volumes are shared all the same.
      volumes.try_emplace(name,
                          NodeVolume{name, earlier->driver, earlier->is_shared, !earlier->is_shared, earlier->stack});
    }
  }
  Node node = *known;
  node.volumes.clear();
  for (auto& [name, volume] : volumes) node.volumes.push_back(std::move(volume));
  batch.merge(record_node(snapshot, std::move(node), context));
  return batch;
}

}  // namespace shoal::plan

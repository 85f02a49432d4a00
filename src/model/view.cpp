#include "model/view.hpp"

#include "base/codec.hpp"

namespace shoal {
namespace {

// Calls `visit` with the same table of each view, for every table.
template <class Visit, class... Views>
void for_each_table(Visit visit, Views&... views) {
  visit(views.topology.peers...);
  visit(views.topology.networks...);
  visit(views.topology.endpoints...);
  visit(views.topology.balancers...);
  visit(views.assignments...);
  visit(views.blueprints...);
  visit(views.leases...);
  visit(views.blobs...);
  visit(views.managers...);
}

}  // namespace

std::optional<ViewChanges> compare(const View& before, const View& after) {
  View changed{.topology = {.stamp = after.topology.stamp, .settings = after.topology.settings}};
  bool differs = before.topology.settings != after.topology.settings;
  const auto compare_table = [&differs](const auto& old, const auto& fresh, auto& changes) {
    for (const auto& [id, entry] : fresh) {
      const auto* known = find_in(old, id);
      if (known == nullptr || (known != entry.get() && *known != *entry)) changes.emplace(id, entry);
    }
    for (const auto& [id, entry] : old) {
      if (!fresh.contains(id)) changes.emplace(id, nullptr);
    }
    differs = differs || !changes.empty();
  };
  for_each_table(compare_table, before, after, changed);
  if (!differs) return std::nullopt;
  return ViewChanges{std::move(changed)};
}

View updated(View view, const ViewChanges& changes) {
  view.topology.stamp = changes.changed.topology.stamp;
  view.topology.settings = changes.changed.topology.settings;
  for_each_table([](auto& table, const auto& changed) { apply_changes(table, changed); }, view, changes.changed);
  return view;
}

Fields<Assignment> Assignment::fields() {
  return {
      field<&Assignment::id>("ID"),
      field<&Assignment::task>("Task"),
      field<&Assignment::registry_auth>("RegistryAuth"),
      field<&Assignment::drain>("Drain"),
  };
}

Fields<View> View::fields() {
  return {
      field<&View::topology>("Topology"),     field<&View::assignments>("Assignments"),
      field<&View::blueprints>("Blueprints"), field<&View::leases>("Leases"),
      field<&View::blobs>("Blobs"),           field<&View::managers>("Managers"),
  };
}

Fields<ViewChanges> ViewChanges::fields() { return {field<&ViewChanges::changed>("Changed")}; }

}  // namespace shoal

#include "model/view/view.hpp"

#include "base/codec.hpp"
#include "model/state/table_changes.hpp"

namespace shoal {
namespace {

// Calls `visit` with the same table of each view, for every table.
template <class Visit, class... Views>
void for_each_table(Visit visit, Views&... views) {
  visit(views.topology.peers...);
  visit(views.topology.networks...);
  visit(views.topology.endpoints...);
  visit(views.topology.load_balancers...);
  visit(views.assignments...);
  visit(views.task_templates...);
  visit(views.leases...);
  visit(views.blobs...);
  visit(views.managers...);
}

}  // namespace

std::optional<ViewChanges> compare(const View& before, const View& after) {
  View changed{.topology = {.view_version = after.topology.view_version, .settings = after.topology.settings}};
  const auto compare_table = [](const auto& old, const auto& fresh, auto& changes) {
    changes = changes_between(old, fresh);
  };
  for_each_table(compare_table, before, after, changed);
  if (before.topology.settings == after.topology.settings && !has_entries(changed)) return std::nullopt;
  return ViewChanges{std::move(changed)};
}

bool has_entries(const View& view) {
  bool found = false;
  for_each_table([&found](const auto& table) { found = found || !table.empty(); }, view);
  return found;
}

View updated(View view, const ViewChanges& changes) {
  view.topology.view_version = changes.changed.topology.view_version;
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
      field<&Assignment::next_image>("NextImage"),
  };
}

Fields<View> View::fields() {
  return {
      field<&View::topology>("Topology"),
      field<&View::assignments>("Assignments"),
      field<&View::task_templates>("Blueprints"),
      field<&View::leases>("Leases"),
      field<&View::blobs>("Blobs"),
      field<&View::managers>("Managers"),
  };
}

Fields<ViewChanges> ViewChanges::fields() { return {field<&ViewChanges::changed>("Changed")}; }

}  // namespace shoal

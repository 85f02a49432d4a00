#include "model/state/lookup.hpp"

namespace shoal {
namespace {

template <class T>
using Matches = std::vector<const T*>;

constexpr auto anything = [](const auto& /*object*/) { return true; };

template <class T, class Admits>
Matches<T> by_prefix(const Table<T>& table, std::string_view prefix, Admits admits) {
  Matches<T> matches;
  for (auto at = table.lower_bound(Id<T>{std::string{prefix}}); at != table.end(); ++at) {
    if (!at->first.text.view().starts_with(prefix)) break;
    if (admits(*at->second)) matches.push_back(at->second.get());
  }
  return matches;
}

template <class T>
Result<const T*> only_one(const Matches<T>& matches, std::string_view kind, std::string_view reference) {
  if (matches.size() == 1) return matches.front();
  if (matches.empty()) return fail(ErrorKind::not_found, "{} {} not found", kind, reference);
  return fail(ErrorKind::invalid, "{} {} is ambiguous ({} matches found)", kind, reference, matches.size());
}

template <class T, class Named, class Admits>
Result<const T*> look_up(const Table<T>& table, std::string_view kind, std::string_view reference, Named named,
                         Admits admits) {
  if (reference.empty()) return only_one<T>({}, kind, reference);
  const T* exact = find_in(table, Id<T>{std::string{reference}});
  if (exact != nullptr && admits(*exact)) return exact;
  Matches<T> matches;
  for (const auto& [id, object] : table) {
    if (admits(*object) && named(*object)) matches.push_back(object.get());
  }
  return only_one(matches.empty() ? by_prefix(table, reference, admits) : matches, kind, reference);
}

auto has_name(std::string_view name) {
  return [name](const auto& object) { return shown_name(object) == name; };
}

constexpr auto undeleted = [](const auto& object) { return !is_deleted(object); };

}  // namespace

Result<const Service*> look_up_service(const Snapshot& snapshot, std::string_view reference) {
  return look_up(snapshot.all<Service>(), "service", reference, has_name(reference), undeleted);
}

Result<const Task*> look_up_task(const Snapshot& snapshot, std::string_view reference) {
  if (reference.empty()) return only_one<Task>({}, "task", reference);
  // A task's name ends in its ID, which saves a search.
  const TaskId id{std::string{reference.substr(reference.rfind('.') + 1)}};
  const Task* task = snapshot.find(id);
  if (task != nullptr &&
      (to_string(id) == reference || task_name(*task, snapshot.task_template_of(*task)) == reference)) {
    return task;
  }
  return only_one(by_prefix(snapshot.all<Task>(), reference, anything), "task", reference);
}

Result<const Node*> look_up_node(const Snapshot& snapshot, std::string_view reference) {
  const auto named = [reference](const Node& node) {
    return node.description.hostname == reference || node.spec.name == reference;
  };
  return look_up(snapshot.all<Node>(), "node", reference, named, anything);
}

Result<const Blob*> look_up_blob(const Snapshot& snapshot, BlobKind kind, std::string_view reference) {
  const auto of_kind = [kind](const Blob& blob) { return blob.kind == kind && !is_deleted(blob); };
  return look_up(snapshot.all<Blob>(), to_string(kind), reference, has_name(reference), of_kind);
}

Result<const Network*> look_up_network(const Table<Network>& networks, std::string_view reference) {
  return look_up(networks, "network", reference, has_name(reference), undeleted);
}

}  // namespace shoal

#include "model/state/lookup.hpp"

#include <algorithm>

#include "base/text.hpp"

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

// `find_named` returns the objects that the reference names. It is called only if the reference is no ID.
template <class T, class FindNamed, class Admits>
Result<const T*> look_up(const Table<T>& table, std::string_view kind, std::string_view reference, FindNamed find_named,
                         Admits admits) {
  if (reference.empty()) return only_one<T>({}, kind, reference);
  const T* exact = find_in(table, Id<T>{std::string{reference}});
  if (exact != nullptr && admits(*exact)) return exact;
  Matches<T> matches = find_named();
  std::erase_if(matches, [&](const T* object) { return !admits(*object); });
  return only_one(matches.empty() ? by_prefix(table, reference, admits) : matches, kind, reference);
}

template <class T, class Test>
Matches<T> by_search(const Table<T>& table, Test passes) {
  Matches<T> matches;
  for (const auto& [id, object] : table) {
    if (passes(*object)) matches.push_back(object.get());
  }
  return matches;
}

template <class T, class Admits>
Result<const T*> look_up_indexed(const Snapshot& snapshot, std::string_view kind, std::string_view reference,
                                 Admits admits) {
  const auto find_named = [&] {
    // The shown name of a replaced object is that of its spec, then "~" and its short ID.
    Matches<T> matches = snapshot.named<T>(reference.substr(0, reference.rfind('~')));
    std::erase_if(matches, [&](const T* object) { return shown_name(*object) != reference; });
    return matches;
  };
  return look_up(snapshot.all<T>(), kind, reference, find_named, admits);
}

constexpr auto undeleted = [](const auto& object) { return !is_deleted(object); };

bool has_container(const Task& task) { return task.status.container && !task.status.container->container_id.empty(); }

Matches<Task> by_container_id(const Snapshot& snapshot, std::string_view digits) {
  // Shorter prefixes would match by chance, and `docker inspect db` asks for a container before it asks for a service.
  if (digits.size() < short_id_length || digits.find_first_not_of("0123456789abcdef") != std::string_view::npos)
    return {};
  return by_search(snapshot.all<Task>(), [digits](const Task& task) {
    return has_container(task) && task.status.container->container_id.starts_with(digits);
  });
}

Matches<Task> by_slot(const Snapshot& snapshot, std::string_view service_name, std::string_view place) {
  const Service* service = look_up_service(snapshot, service_name).value_or(nullptr);
  if (service == nullptr || shown_name(*service) != service_name) return {};
  const bool is_global = service->spec.mode.global || service->spec.mode.global_job;
  const Node* node = is_global ? look_up_node(snapshot, place).value_or(nullptr) : nullptr;
  // A slot's number, typed from habit, could be the start of some node's ID.
  if (node != nullptr && place.size() < short_id_length && node->description.hostname != place) return {};
  Matches<Task> tasks = by_search(snapshot.tasks_of(service->id), [&](const Task& task) {
    return has_container(task) &&
           (is_global ? node != nullptr && task.node == node->id : std::to_string(task.slot) == place);
  });
  if (tasks.empty()) return {};
  // The next task of a slot has its container before it starts, and that has no logs yet.
  return {*std::ranges::max_element(tasks, {}, [](const Task* task) {
    const bool runs = task->status.state == TaskState::running && !task->is_abandoned;
    return std::tuple{runs, task->status.state >= TaskState::starting, task->created_revision};
  })};
}

}  // namespace

Result<const Task*> look_up_container(const Snapshot& snapshot, std::string_view reference) {
  const auto [service, place] = cut(reference, '.');
  if (!place) return only_one(by_container_id(snapshot, reference), "container", reference);
  const std::string_view id = reference.substr(reference.rfind('.') + 1);
  const Task* named = id.size() >= short_id_length ? look_up_task(snapshot, id).value_or(nullptr) : nullptr;
  if (named != nullptr && has_container(*named) &&
      task_name(*named, snapshot.task_template_of(*named)).starts_with(reference))
    return named;
  return only_one(by_slot(snapshot, service, *place), "container", reference);
}

Result<const Service*> look_up_service(const Snapshot& snapshot, std::string_view reference) {
  return look_up_indexed<Service>(snapshot, "service", reference, undeleted);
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
  const Table<Node>& nodes = snapshot.all<Node>();
  return look_up(nodes, "node", reference, [&] { return by_search(nodes, named); }, anything);
}

Result<const Blob*> look_up_blob(const Snapshot& snapshot, BlobKind kind, std::string_view reference) {
  const auto of_kind = [kind](const Blob& blob) { return blob.kind == kind && !is_deleted(blob); };
  return look_up_indexed<Blob>(snapshot, to_string(kind), reference, of_kind);
}

Result<const Network*> look_up_network(const Snapshot& snapshot, std::string_view reference) {
  return look_up_indexed<Network>(snapshot, "network", reference, undeleted);
}

Result<const Network*> look_up_network(const Table<Network>& networks, std::string_view reference) {
  const auto named = [reference](const Network& network) { return shown_name(network) == reference; };
  return look_up(networks, "network", reference, [&] { return by_search(networks, named); }, undeleted);
}

}  // namespace shoal

#include "api/handlers/reads.hpp"

#include "api/compat/shown_objects.hpp"
#include "api/compat/task_selection.hpp"
#include "api/filters/filters.hpp"
#include "api/render/json_scope.hpp"
#include "api/render/objects.hpp"
#include "api/render/task_list.hpp"
#include "model/access/visibility.hpp"
#include "model/state/blob_history.hpp"
#include "model/state/lookup.hpp"

namespace shoal::api {
namespace {

template <class T, class Keep, class Render>
JsonList list_of(const Snapshot& snapshot, Keep keep, Render render) {
  std::vector<Ptr<T>> kept;
  for (const auto& [id, object] : snapshot.all<T>()) {
    if (keep(*object)) kept.push_back(object);
  }
  return {std::move(kept), [render, offsets = clock_offsets_of(snapshot)](JsonWriter& out, const Ptr<T>& object) {
            render(out, *object, offsets);
          }};
}

template <class T>
bool passes_common(const Filters& filters, const T& object) {
  return filters.allows_prefix_of("id", object.id.text.view()) &&
         filters.allows_prefix_of("name", shown_name(object)) && filters.allows_labels("label", object.spec.labels);
}

bool passes(const Filters& filters, const Node& node) {
  return filters.allows_prefix_of("id", node.id.text.view()) &&
         filters.allows_prefix_of("name", node.description.hostname) &&
         filters.allows("role", to_string(node.spec.role)) && filters.allows("membership", "accepted") &&
         filters.allows_labels("label", shown_engine_labels(node)) &&
         filters.allows_labels("node.label", node.spec.labels);
}

Service service_for(const Rights& rights, Service service) {
  if (may_see_values(rights)) return service;
  conceal_values(service.spec.task);
  if (service.previous_spec) conceal_values(service.previous_spec->task);
  return service;
}

void render_blob_for(bool shows_values, JsonWriter& out, Blob blob, const ClockOffsets& offsets) {
  if (!shows_values) {
    blob.spec.data = {};
    conceal_options(blob.spec.driver);
  }
  render_blob(out, blob, offsets);
}

Result<const Blob*> look_up_visible_blob(const Query& query, BlobKind kind) {
  auto blob = look_up_blob(query.snapshot, kind, query.request.reference);
  if (blob && !may_see(query.request.rights, **blob))
    return outside_grant(query.request.rights, to_string(kind), (*blob)->spec.name);
  return blob;
}

template <class T>
T& ensure_set(std::optional<T>& value, T fallback = {}) {
  if (!value) value = std::move(fallback);
  return *value;
}

// What `insertDefaults` shows. Storing these would give Terraform a difference on every plan.
void insert_defaults(ServiceSpec& spec) {
  ensure_set(spec.task.container.stop_grace_period, default_stop_grace_period);
  ensure_set(spec.task.container.dns);
  ensure_set(spec.task.resources);
  ensure_set(spec.task.placement);
  ensure_set(ensure_set(spec.task.restart_policy).delay, default_restart_delay);
  for (std::optional<UpdateConfig>* config : {&spec.update, &spec.rollback}) {
    Duration& monitor = ensure_set(*config, default_update_config).monitor;
    if (monitor == Duration{}) monitor = default_update_config.monitor;
  }
}

}  // namespace

JsonReply inspect_swarm(const Query& query) {
  const bool shows_all = is_admin(query.request.rights);
  Cluster cluster = query.snapshot.cluster();
  if (!shows_all) {
    conceal_options(cluster.spec.task_defaults.log_driver);
    cluster.tokens.worker = cluster.tokens.manager = concealed_value;
  }
  return to_json_text([&](JsonWriter& out) { render_cluster(out, cluster, Tokens::shown); });
}

// A swarm without autolock has no key.
JsonReply show_unlock_key(const Query& query) {
  return Json{Json::Object{{"UnlockKey", query.snapshot.cluster().unlock_key}}}.dump();
}

JsonReply show_settings(const Query& query) { return encode(settings_of(query.snapshot.cluster())); }

ListReply list_nodes(const Query& query) {
  const auto filters =
      Filters::parse(query.request.parameter("filters"), {"id", "name", "role", "membership", "label", "node.label"});
  if (!filters) return propagate(filters);
  if (const auto known = filters->check_values("role", {"manager", "worker"}); !known) return propagate(known);
  if (const auto known = filters->check_values("membership", {"accepted", "pending"}); !known) return propagate(known);
  return list_of<Node>(query.snapshot, [&](const Node& node) { return passes(*filters, node); }, render_node);
}

JsonReply inspect_node(const Query& query) {
  const auto node = look_up_node(query.snapshot, query.request.reference);
  if (!node) return propagate(node);
  return to_json_text([&](JsonWriter& out) { render_node(out, **node, clock_offsets_of(query.snapshot)); });
}

ListReply list_services(const Query& query) {
  const auto filters = Filters::parse(query.request.parameter("filters"), {"id", "name", "label", "mode", "runtime"});
  if (!filters) return propagate(filters);
  const auto with_status = query.request.strict_flag("status");
  if (!with_status) return propagate(with_status);
  const auto keep = [&](const Service& service) {
    return may_see(query.request.rights, service) && passes_common(*filters, service) &&
           filters->allows("mode", to_string(kind_of(service.spec.mode))) &&
           filters->allows("runtime", to_string(service.spec.task.runtime));
  };
  const ClientQuirks quirks = query.request.quirks();
  using Listed = std::pair<Ptr<Service>, std::optional<ServiceStatus>>;
  std::vector<Listed> listed;
  for (const Service* service : listed_services(query.snapshot, quirks)) {
    if (!keep(*service)) continue;
    listed.emplace_back(query.snapshot.all<Service>().at(service->id),
                        *with_status ? std::optional{count_tasks(query.snapshot, *service)} : std::nullopt);
  }
  auto render = [networks = query.snapshot.all<Network>(), offsets = clock_offsets_of(query.snapshot), quirks,
                 rights = query.request.rights](JsonWriter& out, const Listed& item) {
    render_service(out, service_for(rights, as_shown(networks, *item.first, quirks)), offsets, item.second);
  };
  return JsonList{std::move(listed), std::move(render)};
}

JsonReply inspect_service(const Query& query) {
  const auto with_defaults = query.request.strict_flag("insertDefaults");
  if (!with_defaults) return propagate(with_defaults);
  const auto stored = look_up_service(query.snapshot, query.request.reference);
  if (!stored) return propagate(stored);
  const Rights& rights = query.request.rights;
  if (!may_see(rights, **stored)) return outside_grant(rights, "service", (*stored)->spec.name);
  Service shown = service_for(rights, as_shown(query.snapshot.all<Network>(), **stored, query.request.quirks()));
  if (*with_defaults) insert_defaults(shown.spec);
  return to_json_text([&](JsonWriter& out) { render_service(out, shown, clock_offsets_of(query.snapshot)); });
}

ListReply list_tasks(const Query& query) {
  auto tasks = select_tasks(query.snapshot, query.request.parameter("filters"), query.request.quirks());
  if (!tasks) return propagate(tasks);
  const Rights& rights = query.request.rights;
  std::erase_if(*tasks, [&](const Ptr<Task>& task) { return !may_see(rights, *task, query.snapshot); });
  return render_task_list(query.snapshot, std::move(*tasks), may_see_values(rights));
}

JsonReply inspect_task(const Query& query) {
  const auto task = look_up_shown_task(query.snapshot, query.request.reference);
  if (!task) return propagate(task);
  const Rights& rights = query.request.rights;
  if (!may_see(rights, **task, query.snapshot)) return outside_grant(rights, "task", query.request.reference);
  return to_json_text(
      [&](JsonWriter& out) { TaskRenderer{query.snapshot, may_see_values(rights)}.render(out, **task); });
}

template <BlobKind Kind>
ListReply list_blobs(const Query& query) {
  const std::string_view text = query.request.parameter("filters");
  const auto filters = Kind == BlobKind::secret ? Filters::parse(text, {"id", "name", "names", "label"})
                                                : Filters::parse(text, {"id", "name", "label"});
  if (!filters) return propagate(filters);
  const auto keep = [&](const Blob& blob) {
    return blob.kind == Kind && !is_deleted(blob) && may_see(query.request.rights, blob) &&
           passes_common(*filters, blob) && filters->allows("names", shown_name(blob));
  };
  return list_of<Blob>(query.snapshot, keep, std::bind_front(render_blob_for, may_see_values(query.request.rights)));
}

template <BlobKind Kind>
JsonReply inspect_blob(const Query& query) {
  const auto blob = look_up_visible_blob(query, Kind);
  if (!blob) return propagate(blob);
  return to_json_text([&](JsonWriter& out) {
    render_blob_for(may_see_values(query.request.rights), out, **blob, clock_offsets_of(query.snapshot));
  });
}

template <BlobKind Kind>
JsonReply show_blob_history(const Query& query) {
  const auto blob = look_up_visible_blob(query, Kind);
  if (!blob) return propagate(blob);
  return encode(history_of(query.snapshot, **blob));
}

template ListReply list_blobs<BlobKind::secret>(const Query& query);
template ListReply list_blobs<BlobKind::config>(const Query& query);
template JsonReply inspect_blob<BlobKind::secret>(const Query& query);
template JsonReply inspect_blob<BlobKind::config>(const Query& query);
template JsonReply show_blob_history<BlobKind::secret>(const Query& query);
template JsonReply show_blob_history<BlobKind::config>(const Query& query);

}  // namespace shoal::api

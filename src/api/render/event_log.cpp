#include "api/render/event_log.hpp"

#include "base/codec.hpp"

namespace shoal::api {
namespace {

// Overloads for each kind of object: its event type, its name, and the properties whose changes an update lists.

std::string_view type_of(const Service& /*service*/) { return "service"; }
std::string_view type_of(const Node& /*node*/) { return "node"; }
std::string_view type_of(const Network& /*network*/) { return "network"; }
std::string_view type_of(const Blob& blob) { return to_string(blob.kind); }

std::string name_of(const Node& node) { return node.description.hostname; }
std::string name_of(const auto& object) { return shown_name(object); }

bool is_visible(const Ptr<Node>& node) { return node != nullptr; }
bool is_visible(const auto& object) { return object && !is_deleted(*object); }

Labels properties_of(const Service& service) {
  Labels properties{{"image", service.spec.task.container.image}};
  if (const auto& replicated = service.spec.mode.replicated)
    properties["replicas"] = std::to_string(replicated->replicas);
  if (service.update_status) properties["updatestate"] = to_string(service.update_status->state);
  return properties;
}

Labels properties_of(const Node& node) {
  Labels properties;
  properties["availability"] = to_string(node.spec.availability);
  properties["role"] = to_string(node.spec.role);
  properties["state"] = to_string(node.status.state);
  if (node.manager_address) {
    properties["leader"] = node.leads ? "true" : "false";
    properties["reachability"] = reachability_of(node);
  }
  return properties;
}

Labels properties_of(const auto& /*object*/) { return {}; }

void add_differences(Labels& attributes, const Labels& before, const Labels& after) {
  for (const auto& [property, value] : after) {
    const auto old = before.find(property);
    if (old != before.end() && old->second == value) continue;
    attributes[property + ".new"] = value;
    if (old != before.end()) attributes[property + ".old"] = old->second;
  }
}

template <class T>
void add_events(std::deque<Event>& events, const Changes<T>& changes, Timestamp now) {
  for (const Change<T>& change : changes) {
    const T& object = change.latest();
    if constexpr (std::same_as<T, Network>) {
      if (object.predefined) continue;
    }
    if constexpr (std::same_as<T, Service>) {
      if (change.before && change.after && differ_only_in_wait_texts(*change.before, *change.after)) continue;
    }
    if (!is_visible(change.before) && !is_visible(change.after)) continue;
    Event event{type_of(object), "update", to_string(object.id), {{"name", name_of(object)}}, now};
    if constexpr (!std::same_as<T, Node>) event.stack = stack_of(object.spec.labels);
    if (!change.before) {
      event.action = "create";
    } else if (!is_visible(change.after)) {
      event.action = "remove";
    } else {
      add_differences(event.attributes, properties_of(*change.before), properties_of(*change.after));
    }
    events.push_back(std::move(event));
  }
}

}  // namespace

Json describe_event(const Event& event) {
  const Duration time = event.time.time_since_epoch();
  return Json::Object{
      {"Type", event.type},
      {"Action", event.action},
      {"Actor", Json::Object{{"ID", event.id}, {"Attributes", to_json(event.attributes)}}},
      {"scope", "swarm"},
      {"time", time / 1s},
      {"timeNano", time.count()},
  };
}

bool passes(const Filters& filters, const Event& event) {
  const std::string& name = event.attributes.at("name");
  // As in the engine, each of these keys tests the ID and the name of an event of any type.
  for (const std::string_view key :
       {"service", "node", "network", "secret", "config", "container", "volume", "plugin", "daemon"}) {
    if (!filters.allows_prefix_of(key, event.id) && !filters.allows_prefix_of(key, name)) return false;
  }
  return !filters.has("image") && filters.allows("type", event.type) && filters.allows("event", event.action) &&
         filters.allows("scope", "swarm") && filters.allows_labels("label", event.attributes);
}

void EventLog::record(const Diff& diff, Timestamp now) {
  add_events(events_, diff.of<Node>(), now);
  add_events(events_, diff.of<Network>(), now);
  add_events(events_, diff.of<Blob>(), now);
  add_events(events_, diff.of<Service>(), now);
  for (; events_.size() > max_events; ++dropped_) events_.pop_front();
}

const Event* EventLog::find(std::uint64_t number) const {
  return number >= dropped_ && number < end() ? &events_[number - dropped_] : nullptr;
}

}  // namespace shoal::api

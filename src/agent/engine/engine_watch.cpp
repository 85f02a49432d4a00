#include "agent/engine/engine_watch.hpp"

#include "agent/labels.hpp"
#include "base/log.hpp"
#include "io/async/sync.hpp"
#include "io/http/json_lines.hpp"
#include "io/http/url.hpp"

namespace shoal::agent {
namespace {

// The filter leaves out `exec` events, which every health check causes.
io::Request events_request() {
  Json filters;
  filters.set("type", Json::Array{"container", "network", "volume", "plugin", "daemon"});
  filters.set("event", Json::Array{"create", "start", "die", "destroy", "health_status", "rename", "disconnect",
                                   "enable", "disable", "reload", "prune"});
  return {.method = "GET", .target = "/events?filters=" + io::escape(filters.dump())};
}

}  // namespace

Async<Result<ContainerList>> list_task_containers(engine::Client& engine) {
  Json filters;
  filters.edit("label").push_back(task_label);
  auto listing = engine.call("GET", "/containers/json?all=1&filters=" + io::escape(filters.dump()));
  const auto containers = co_await listing;
  if (!containers) co_return propagate(containers);
  ContainerList task_containers;
  for (const Json& container : containers->items()) {
    const std::string& state = container["State"].string();
    for (const Json& name : container["Names"].items()) {
      if (const auto task = task_of_container(name.string(), container["Labels"]))
        task_containers[*task] = {container["Id"].string(), state == "running" || state == "paused"};
    }
  }
  co_return task_containers;
}

Async<> EngineWatch::run() {
  io::Backoff backoff{50ms, 1s};
  while (true) {
    const Instant began = io::now();
    const auto followed = co_await follow_events();
    listener_.event_gap();
    if (!followed) log::debug("following the engine's events: {}", followed.error().message);
    if (io::now() - began > 1s) {
      backoff.reset();
      listener_.anything_may_have_changed();
    }
    co_await io::sleep_for(backoff.next());
  }
}

Async<Result<>> EngineWatch::follow_events() {
  auto opening =
      io::with_timeout(engine::default_timeout, "subscribing to events", engine_.open_checked(events_request()));
  auto opened = co_await opening;
  if (!opened) co_return propagate(opened);
  listener_.event_gap();
  listener_.anything_may_have_changed();

  io::JsonLines events{std::move(opened->connection)};
  while (true) {
    const auto event = co_await events.next();
    if (!event || !*event) listener_.engine_exited();
    if (!event) co_return propagate(event);
    if (!*event) co_return {};
    dispatch(**event);
  }
}

void EngineWatch::dispatch(const Json& event) const {
  const std::string& type = event["Type"].string();
  if (event["Action"].string() == "prune") {
    if (type == "volume") listener_.volumes_pruned();
    return;
  }
  if (type == "plugin" || type == "daemon") return listener_.anything_may_have_changed();
  if (type == "network" && event["Action"].string() == "create") return listener_.network_created();
  if (type == "volume") {
    const auto& listen = event["Action"].string() == "create" ? listener_.volume_created : listener_.volume_removed;
    return listen(event["Actor"]["ID"].string());
  }
  const Json& attributes = event["Actor"]["Attributes"];
  const auto task = task_of_container(attributes["name"].string(), attributes);
  if (task) return listener_.task_changed(*task, event["Actor"]["ID"].string());
  listener_.other_container_changed();
}

}  // namespace shoal::agent

#include "agent/engine_watch.hpp"

#include "agent/marks.hpp"
#include "base/log.hpp"
#include "engine/json_lines.hpp"
#include "io/sync.hpp"
#include "io/url.hpp"

namespace shoal::agent {
namespace {

std::string marked_filter(Json filters = {}) {
  filters.edit("label").push_back(task_mark);
  return "filters=" + io::escape(filters.dump());
}

// Left out are the events of `exec`, which every health check causes.
io::Request events_request() {
  Json filters;
  filters.set("type", Json::Array{"container"});
  filters.set("event", Json::Array{"create", "start", "die", "destroy", "health_status"});
  return {.method = "GET", .target = "/events?" + marked_filter(std::move(filters))};
}

}  // namespace

Async<Result<Census>> take_census(engine::Client& engine) {
  auto listing = engine.call("GET", "/containers/json?all=1&" + marked_filter());
  const auto containers = co_await listing;
  if (!containers) co_return pass_on(containers);
  Census census;
  for (const Json& container : containers->items()) {
    for (const Json& name : container["Names"].items()) {
      if (const auto task = task_of_container(name.string(), container["Labels"]))
        census[*task] = container["Id"].string();
    }
  }
  co_return census;
}

Async<> EngineWatch::run() {
  io::Backoff backoff{50ms, 1s};
  while (true) {
    const Instant began = io::now();
    const auto followed = co_await follow_events();
    if (!followed) log::debug("following the engine's events: {}", followed.error().message);
    if (io::now() - began > 1s) {
      backoff.reset();
      listener_.may_have_missed_events();
    }
    co_await io::sleep_for(backoff.next());
  }
}

Async<Result<>> EngineWatch::follow_events() {
  auto opening = io::within(engine::default_limit, "subscribing to events", engine_.open_checked(events_request()));
  auto opened = co_await opening;
  if (!opened) co_return pass_on(opened);
  listener_.may_have_missed_events();

  engine::JsonLines events{std::move(*opened)};
  while (true) {
    const auto event = co_await events.next();
    if (!event) co_return pass_on(event);
    if (!*event) co_return {};
    const Json& actor = (**event)["Actor"];
    const auto task = task_of_container(actor["Attributes"]["name"].string(), actor["Attributes"]);
    if (task) listener_.container_changed(*task, actor["ID"].string());
  }
}

}  // namespace shoal::agent

#include "app/selftest/test_swarm.hpp"

#include "agent/labels.hpp"
#include "app/cli/daemon_client.hpp"
#include "io/async/job.hpp"
#include "io/http/url.hpp"
#include "io/net/socket.hpp"

namespace shoal::app {
namespace {

constexpr Duration selftest_poll_interval = 250ms;
constexpr Duration task_start_limit = 5min;

std::string filtered(std::string_view path, std::string_view key, std::string_view value) {
  const Json filters = Json::Object{{std::string{key}, Json::Array{value}}};
  return fmt::format("{}?all=1&filters={}", path, io::escape(filters.dump()));
}

Async<Result<>> request_any_page(std::uint16_t port) {
  const HostPort where{"127.0.0.1", port};
  const auto stream = co_await io::connect_tcp(where);
  if (!stream) co_return propagate(stream);
  const std::string request = "GET / HTTP/1.0\r\n\r\n";
  co_await (*stream)->write(request);
  const auto reply = co_await (*stream)->read();
  if (reply && reply->starts_with("HTTP/")) co_return {};
  co_return fail(ErrorKind::unavailable, "port {} is open, but the task gives no HTTP reply through it; check --port",
                 port);
}

}  // namespace

Async<Result<>> eventually(std::function<Async<Result<>>()> attempt, Duration limit) {
  const Instant deadline = io::now() + limit;
  while (true) {
    auto outcome = co_await attempt();
    if (!failed_with(outcome, ErrorKind::unavailable) || io::now() >= deadline) co_return outcome;
    co_await io::sleep_for(selftest_poll_interval);
  }
}

Async<Result<>> check_port_answers(std::uint16_t port) {
  auto requesting = io::with_timeout(10s, "its reply", request_any_page(port));
  const auto answered = co_await requesting;
  co_return answered ? answered : fail(ErrorKind::unavailable, "{}", answered.error().message);
}

Async<Result<Json>> TestSwarm::get(std::string path) const { return fetch_from_daemon<Json>(daemon_, std::move(path)); }

Async<Result<Json>> TestSwarm::post(std::string path, Json body) const {
  io::Headers headers;
  headers.set("Content-Type", "application/json");
  auto call = call_daemon(daemon_, "POST", std::move(path), body.is_null() ? "" : body.dump(), std::move(headers));
  const auto reply = co_await call;
  if (!reply) co_return propagate(reply);
  co_return Json::parse(*reply).value_or(Json{});
}

Json TestSwarm::service_spec(std::string_view name, std::string_view network,
                             std::vector<std::uint16_t> published) const {
  Json spec = Json::Object{{"Name", name}};
  spec.edit("Labels").set("shoal.ports", std::to_string(port_));
  spec.edit("Mode").edit("Replicated").set("Replicas", 1);
  Json& task = spec.edit("TaskTemplate");
  task.set("ContainerSpec", Json::Object{{"Image", image_}, {"StopGracePeriod", Duration{1s}.count()}});
  task.edit("Networks").push_back(Json::Object{{"Target", network}});
  for (const std::uint16_t number : published) {
    spec.edit("EndpointSpec").edit("Ports").push_back(Json::Object{{"TargetPort", port_}, {"PublishedPort", number}});
    spec.edit("Labels").set(fmt::format("shoal.publish.{}.address", number), "127.0.0.1");
  }
  return spec;
}

Async<Result<std::vector<std::string>>> TestSwarm::run(Json spec) const {
  const Json network =
      Json::Object{{"Name", spec["TaskTemplate"]["Networks"].items().front()["Target"]}, {"Driver", "overlay"}};
  auto created = co_await post("/networks/create", network);
  if (created || failed_with(created, ErrorKind::conflict)) created = co_await post("/services/create", spec);
  if (!created) co_return propagate(created);
  std::vector<std::string> containers;
  const std::size_t count = spec["Mode"]["Replicated"]["Replicas"].integer();
  auto waiting = eventually(
      std::bind_front(&TestSwarm::find_running, this, (*created)["ID"].string(), count, &containers), task_start_limit);
  const auto running = co_await waiting;
  if (!running) co_return propagate(running);
  co_return containers;
}

Async<Result<>> TestSwarm::find_running(std::string service, std::size_t count,
                                        std::vector<std::string>* containers) const {
  const auto tasks = co_await get(filtered("/tasks", "service", service));
  if (!tasks) co_return propagate(tasks);
  containers->clear();
  std::string waiting = "it has no task";
  for (const Json& task : tasks->items()) {
    const Json& status = task["Status"];
    const std::string& state = status["State"].string();
    const std::string text = fmt::format("its task is {}: {}", state, status["Err"].string());
    if (state == "failed" || state == "rejected" || state == "complete")
      co_return fail(ErrorKind::conflict, "{}", text);
    if (state == "running") containers->push_back(status["ContainerStatus"]["ContainerID"].string());
    if (state != "running") waiting = text;
  }
  co_return containers->size() == count ? Result<>{} : fail(ErrorKind::unavailable, "{}", waiting);
}

Async<Result<>> TestSwarm::check_reaches(std::string container, std::string url) const {
  const Json command = Json::Object{{"Cmd", Json::Array{"curl.exe", "--silent", "--max-time", "3", url}}};
  const auto exec = co_await post(fmt::format("/containers/{}/exec", container), command);
  if (!exec) co_return propagate(exec);
  const std::string path = "/exec/" + (*exec)["Id"].string();
  const Json detached = Json::Object{{"Detach", true}};
  const auto started = co_await post(path + "/start", detached);
  if (!started) co_return fail(ErrorKind::invalid, "running curl.exe in the task: {}", started.error().message);
  std::int64_t exit_code = 0;
  auto waiting = eventually(std::bind_front(&TestSwarm::read_exit_code, this, path, &exit_code));
  const auto ended = co_await waiting;
  if (!ended) co_return fail(ErrorKind::timed_out, "{}", ended.error().message);
  co_return exit_code == 0 ? Result<>{} : fail(ErrorKind::unavailable, "curl.exe {} exits with {}", url, exit_code);
}

Async<Result<>> TestSwarm::read_exit_code(std::string exec, std::int64_t* exit_code) const {
  const auto found = co_await get(exec + "/json");
  if (!found) co_return propagate(found);
  if ((*found)["Running"].boolean() || (*found)["ExitCode"].is_null())
    co_return fail(ErrorKind::unavailable, "curl.exe does not end");
  *exit_code = (*found)["ExitCode"].integer();
  co_return {};
}

Async<Result<>> TestSwarm::remove_objects() const {
  Result<> removed;
  for (const char* kind : {"services", "secrets", "networks"}) {
    if (removed) removed = co_await remove_all_of(kind);
  }
  co_return removed;
}

Async<Result<>> TestSwarm::remove_all_of(std::string kind) const {
  const bool is_network = kind == "networks";
  const std::string path = is_network ? filtered("/networks", "scope", "swarm") : "/" + kind;
  const auto objects = co_await get(path);
  if (!objects) co_return propagate(objects);
  for (const Json& object : objects->items()) {
    if (object["Ingress"].boolean()) continue;
    auto call = call_daemon(daemon_, "DELETE", fmt::format("/{}/{}", kind, object[is_network ? "Id" : "ID"].string()));
    const auto removed = co_await call;
    if (!removed) co_return propagate(removed);
  }
  co_return {};
}

Async<Result<>> TestSwarm::check_has_no_containers() const {
  const auto containers = co_await get(filtered("/containers/json", "label", agent::task_label));
  if (!containers) co_return propagate(containers);
  if (containers->items().empty()) co_return {};
  co_return fail(ErrorKind::unavailable, "the engine still has {}", counted(containers->items().size(), "container"));
}

}  // namespace shoal::app

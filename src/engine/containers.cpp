#include "engine/containers.hpp"

#include "base/excerpt.hpp"
#include "io/async/job.hpp"
#include "io/http/url.hpp"
#include "model/labels/swarm.hpp"

namespace shoal::engine {
namespace {

// Creating may copy an image's files into a new volume, and starting may wait for a volume plugin.
constexpr Duration setup_timeout = 2min;
constexpr Duration engine_stop_timeout = 10s;
// The output is stored with every failed task, and is shown in a column of `docker service ps`.
constexpr std::size_t max_check_output_bytes = 256;

std::string path_of(const std::string& reference) { return "/containers/" + io::escape(reference); }

Async<Result<>> succeed_despite(std::optional<ErrorKind> harmless, Async<Result<Json>> call) {
  const auto reply = co_await call;
  if (!reply && reply.error().kind != harmless) co_return propagate(reply);
  co_return {};
}

Health to_health(const Json& health) {
  const std::string& status = health["Status"].string();
  if (status == "starting") return Health::starting;
  if (status == "healthy") return Health::healthy;
  // The engine also reports "unhealthy" while it suspends the checks, as for `docker pause` and `docker commit`.
  if (status == "unhealthy") return health["FailingStreak"].integer() > 0 ? Health::unhealthy : Health::starting;
  return Health::unchecked;
}

// The engine logs the latest checks, oldest first.
std::string failed_check_output(const Json& health) {
  std::string_view output;
  for (const Json& check : health["Log"].items()) {
    if (check["ExitCode"].integer() != 0) output = check["Output"].string();
  }
  return one_line_tail(output, max_check_output_bytes);
}

Container to_container(const Json& json) {
  const Json& state = json["State"];
  const Json& stop_timeout = json["Config"]["StopTimeout"];
  Container container{
      .id = json["Id"].string(),
      .phase = state["Status"].string() == "created" ? Phase::created : Phase::exited,
      .health = state["Paused"].boolean() ? Health::starting : to_health(state["Health"]),
      .pid = static_cast<int>(state["Pid"].integer()),
      .exit_code = static_cast<int>(state["ExitCode"].integer()),
      .out_of_memory = state["OOMKilled"].boolean(),
      .stop_timeout = stop_timeout.is_null() ? engine_stop_timeout : std::chrono::seconds{stop_timeout.integer()},
      .check_output = failed_check_output(state["Health"]),
      .node = json["Config"]["Labels"][swarm_node_id_label].string(),
  };
  if (state["Running"].boolean()) container.phase = Phase::running;
  for (const auto& [name, settings] : json["NetworkSettings"]["Networks"].members()) container.networks.insert(name);
  for (const auto& [text, nothing] : json["Config"]["ExposedPorts"].members()) {
    if (const auto port = parse_target_port(text)) container.exposed_ports.push_back(*port);
  }
  return container;
}

}  // namespace

Async<Result<std::optional<Container>>> inspect_container(Client& client, std::string reference) {
  auto call = client.call("GET", path_of(reference) + "/json");
  const auto reply = co_await call;
  if (failed_with(reply, ErrorKind::not_found)) co_return std::nullopt;
  if (!reply) co_return propagate(reply);
  co_return to_container(*reply);
}

Async<Result<>> create_container(Client& client, const std::string& name, const Json& body) {
  return succeed_despite({}, client.call("POST", "/containers/create?name=" + io::escape(name), body, setup_timeout));
}

Async<Result<>> copy_into_container(Client& client, std::string reference, std::string archive) {
  io::Request request{.method = "PUT", .target = path_of(reference) + "/archive?path=/", .body = std::move(archive)};
  request.headers.set("Content-Type", "application/x-tar");
  auto copy =
      io::with_timeout(setup_timeout, "copying files into the container", client.open_checked(std::move(request)));
  const auto copied = co_await copy;
  if (!copied) co_return propagate(copied);
  co_return {};
}

Async<Result<>> start_container(Client& client, const std::string& reference) {
  return succeed_despite({}, client.call("POST", path_of(reference) + "/start", {}, setup_timeout));
}

Async<Result<>> stop_container(Client& client, const Container& container) {
  return succeed_despite(ErrorKind::not_found, client.call("POST", path_of(container.id) + "/stop", {},
                                                           container.stop_timeout + removal_timeout));
}

Async<Result<>> kill_container(Client& client, const std::string& reference) {
  return succeed_despite(ErrorKind::conflict, client.call("POST", path_of(reference) + "/kill", {}, removal_timeout));
}

Async<Result<>> remove_container(Client& client, const std::string& reference, bool keeps_volumes) {
  return succeed_despite(
      ErrorKind::not_found,
      client.call("DELETE", path_of(reference) + (keeps_volumes ? "?force=1" : "?force=1&v=1"), {}, removal_timeout));
}

Async<Result<>> connect_container(Client& client, const std::string& reference, const std::string& network,
                                  const Json& settings) {
  const Json body = Json::Object{{"Container", reference}, {"EndpointConfig", settings}};
  return succeed_despite({}, client.call("POST", "/networks/" + io::escape(network) + "/connect", body));
}

Async<Result<>> disconnect_container(Client& client, const std::string& reference, const std::string& network) {
  const Json body = Json::Object{{"Container", reference}, {"Force", true}};
  return succeed_despite(ErrorKind::not_found,
                         client.call("POST", "/networks/" + io::escape(network) + "/disconnect", body));
}

}  // namespace shoal::engine

#include "simulation/engine.hpp"

#include "base/text.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {
namespace {

using Object = Json::Object;

constexpr std::size_t max_body_size = 1 << 20;
constexpr int killed = 137;

Failure no_such(std::string_view what) { return fail(ErrorKind::not_found, "no such {}", what); }

Ipv4 address_in(const Json& settings) { return must(Ipv4::parse(settings["Address"].string())); }

Json describe(const Container& container) {
  Json json = Object{{"Id", container.id}, {"Config", container.config}};
  Json& state = json.edit("State") = Object{{"Status", container.status},
                                            {"Running", container.is_running()},
                                            {"Pid", container.is_running() ? 1 : 0},
                                            {"ExitCode", container.exit_code}};
  if (container.config["Image"].string() == "checked")
    state.edit("Health").set("Status", container.is_healthy ? "healthy" : "starting");
  for (const auto& [name, address] : container.addresses)
    json.edit("NetworkSettings").edit("Networks").set(name, Object{});
  return json;
}

}  // namespace

void Engine::start() {
  const HostScope scope{kernel_.host};
  if (!has_live_restore) end_all(255);
  process_.emplace(socket());
  const auto serve = [this](io::StreamPtr stream) {
    return io::serve_http(std::move(stream), std::bind_front(&Engine::handle, this));
  };
  process_->serving = io::Job{io::serve(*process_->listener, serve, SIZE_MAX)};
}

void Engine::stop(bool is_clean) {
  process_.reset();
  if (is_clean && !has_live_restore) end_all(0);
}

void Engine::end_all(int exit_code) {
  for (const auto& [name, container] : containers) end(*container, exit_code);
}

void Engine::end(Container& container, int exit_code) {
  if (!container.is_running()) return;
  const HostScope scope{kernel_.host};
  log::debug("container {} exits with {}", container.name, exit_code);
  container.status = "exited";
  container.exit_code = exit_code;
  for (const auto& [name, address] : container.addresses) kernel_.links.erase(address);
  announce("container", "die", &container);
}

void Engine::remove_volumes() {
  const HostScope scope{kernel_.host};
  for (const std::string& name : std::exchange(volumes, {})) announce_volume("destroy", name);
}

Async<> Engine::handle(io::Exchange& exchange) {
  const auto text = co_await exchange.read_body(max_body_size);
  if (!text) co_return;
  while (is_hung) co_await io::sleep_for(1s);
  const std::string method = exchange.request().method;
  io::Target target = must(io::Target::parse(exchange.request().target));
  if (target.path.starts_with("/v1.")) target.path.erase(0, target.path.find('/', 1));
  if (target.path == "/events") {
    co_await stream_events(exchange);
    co_return;
  }

  const bool is_removal = method == "DELETE" || target.path.ends_with("/stop") || target.path.ends_with("/kill");
  enum class RemovalFault { none, fails, starts_late, answers_late };
  const RemovalFault fault =
      has_faulty_removals && is_removal ? static_cast<RemovalFault>(pick(4)) : RemovalFault::none;
  if (fault == RemovalFault::starts_late) co_await pause(5s, 40s);
  Result<Json> reply = fail(ErrorKind::internal, "device or resource busy");
  if (fault != RemovalFault::fails) {
    auto routing = route(method, target, Json::parse(*text).value_or(Json{}));
    reply = co_await routing;
  }
  if (fault == RemovalFault::answers_late) co_await pause(5s, 40s);

  io::Response response = reply ? io::json_response(200, reply->dump())
                                : io::json_response(static_cast<int>(reply.error().kind),
                                                    Json{Object{{"message", reply.error().message}}}.dump());
  if (reply && reply->is_null()) response.body.clear();
  co_await exchange.respond(std::move(response));
}

Async<> Engine::stream_events(io::Exchange& exchange) {
  const auto unsent = std::make_shared<std::string>();
  process_->subscribers.push_back(unsent);
  io::Response head;
  Result<> sent = co_await exchange.begin(std::move(head));
  while (sent) {
    while (unsent->empty()) co_await process_->happened.wait();
    std::string lines = std::exchange(*unsent, {});
    sent = co_await exchange.write_part(std::move(lines));
  }
}

void Engine::announce(std::string_view type, std::string_view action, const Container* container) {
  Json event = Object{{"Type", type}, {"Action", action}};
  if (container != nullptr) {
    event.set("Actor", Object{{"ID", container->id}, {"Attributes", container->config["Labels"]}});
    event.edit("Actor").edit("Attributes").set("name", container->name);
  }
  publish(event);
}

void Engine::announce_volume(std::string_view action, const std::string& name) {
  publish(Object{{"Type", "volume"}, {"Action", action}, {"Actor", Object{{"ID", name}}}});
}

void Engine::publish(const Json& event) {
  if (!process_) return;
  std::erase_if(process_->subscribers, [](const auto& subscriber) { return subscriber.expired(); });
  for (const auto& subscriber : process_->subscribers) *subscriber.lock() += event.dump() + "\n";
  process_->happened.notify_all();
}

Engine::Reply Engine::route(std::string method, io::Target target, Json body) {
  const std::string& path = target.path;
  const auto steps = split(path, '/');
  const std::string kind{steps.at(1)};
  const std::string name{steps.size() > 2 ? steps[2] : ""};
  const std::string verb{steps.size() > 3 ? steps[3] : ""};
  if (method != "GET") co_await pause(1ms, 300ms);

  if (path == "/version") co_return Object{{"MinAPIVersion", "1.24"}, {"ApiVersion", "1.41"}, {"Os", "linux"}};
  if (path == "/info") {
    co_return Object{{"Name", kernel_.host.name},
                     {"OSType", "linux"},
                     {"Architecture", "x86_64"},
                     {"LiveRestoreEnabled", has_live_restore}};
  }
  if (path == "/_ping" || path == "/plugins") co_return Json{};
  if (kind == "images") {
    if (name == "missing" || target.parameter("fromImage").starts_with("missing")) co_return no_such("image");
    co_return Json{};
  }
  if (kind == "networks") co_return route_network(method, name, verb, body);
  if (path == "/volumes") co_return list_volumes();
  if (path == "/containers/json") co_return list_containers();
  if (path == "/containers/create") co_return create(std::string{target.parameter("name")}, body);
  check(kind == "containers", "the engine was asked for {} {}", method, path);
  auto reply = co_await route_container(method, name, verb);
  co_return reply;
}

Engine::Reply Engine::route_container(std::string method, std::string reference, std::string verb) {
  const std::shared_ptr<Container> container = find(reference);
  if (!container) co_return no_such("container");
  if (verb == "json") {
    const auto held = co_await container->lock.acquire();  // As in the real one, a start is never seen halfway.
    if (!find(container->id)) co_return no_such("container");
    co_return describe(*container);
  }
  if (verb == "kill") {
    if (!container->is_running()) co_return fail(ErrorKind::conflict, "it is not running");
    end(*container, killed);
    co_return Json{};
  }
  if (verb == "stop") {
    if (container->is_running()) observer_.signalled(*container);
    const bool ignores_sigterm = container->config["Image"].string() == "stubborn";
    if (ignores_sigterm) co_await io::sleep_for(std::chrono::seconds{container->config["StopTimeout"].integer()});
    end(*container, ignores_sigterm ? killed : 0);
    co_return Json{};
  }

  const auto held = co_await container->lock.acquire();
  co_await pause(10ms, 700ms);
  if (!find(container->id)) co_return no_such("container");
  if (verb == "start") co_return launch(*container);
  check(method == "DELETE", "the engine was asked to {} a container", verb);
  end(*container, killed);
  containers.erase(container->name);
  announce("container", "destroy", container.get());
  co_return Json{};
}

Result<Json> Engine::route_network(std::string_view method, const std::string& name, std::string_view verb,
                                   const Json& body) {
  if (name.empty()) {
    Json::Array all;
    for (const std::string& network : networks) all.emplace_back(Object{{"Name", network}});
    return all;
  }
  if (name == "create") {
    if (!networks.insert(body["Name"].string()).second) return fail(ErrorKind::conflict, "that network exists already");
    announce("network", "create");
    return Json{};
  }
  if (!networks.contains(name)) return no_such("network");
  if (method == "GET") return Json{Object{}};
  if (method == "DELETE") {
    const auto is_on_it = [&](const auto& entry) {
      return entry.second->is_running() && entry.second->addresses.contains(name);
    };
    if (std::ranges::any_of(containers, is_on_it)) return fail(ErrorKind::forbidden, "it has active endpoints");
    networks.erase(name);
    return Json{};
  }

  const auto container = find(body["Container"].string());
  if (!container) return no_such("container");
  if (verb == "disconnect") {
    if (const auto link = container->addresses.extract(name); link && container->is_running())
      kernel_.links.erase(link.mapped());
    return Json{};
  }
  const Ipv4 address = address_in(body["EndpointConfig"]);
  if (const auto attached = container->is_running() ? kernel_.attach(address) : Result<>{}; !attached)
    return propagate(attached);
  container->addresses[name] = address;
  return Json{};
}

Result<Json> Engine::create(const std::string& name, const Json& body) {
  if (containers.contains(name)) return fail(ErrorKind::conflict, "the name {} is in use", name);
  Container& container = *(containers[name] = std::make_shared<Container>());
  container.id = random_id();
  container.name = name;
  container.config = Object{{"Image", body["Image"]}, {"Labels", body["Labels"]}, {"StopTimeout", body["StopTimeout"]}};
  for (const auto& [network, settings] : body["NetworkingConfig"]["EndpointsConfig"].members())
    container.addresses[network] = address_in(settings);
  for (const Json& mount : body["HostConfig"]["Mounts"].items()) {
    if (mount["Type"].string() != "volume") continue;
    const std::string& volume = container.volumes.emplace_back(mount["Source"].string());
    if (volumes.insert(volume).second) announce_volume("create", volume);
  }
  announce("container", "create", &container);
  return Json{};
}

Result<Json> Engine::launch(Container& container) {
  if (container.is_running()) return Json{};
  check(container.status == "created", "{} was started a second time", container.name);
  const std::set<Ipv4> before = kernel_.links;
  for (const auto& [network, address] : container.addresses) {
    const Result<> attached = networks.contains(network) ? kernel_.attach(address) : no_such("network");
    if (attached) continue;
    kernel_.links = before;
    return propagate(attached);
  }
  log::debug("container {} starts", container.name);
  observer_.starting(container);
  container.status = "running";
  container.process = io::Job{live(container)};
  announce("container", "start", &container);
  return Json{};
}

Async<> Engine::live(Container& container) {
  co_await pause(100ms, 2s);
  if (container.config["Image"].string() == "crashing") end(container, 1);
  if (container.config["Image"].string() != "checked") co_return;
  container.is_healthy = true;
  announce("container", "health_status", &container);
}

Json Engine::list_containers() const {
  Json::Array all;
  for (const auto& [name, container] : containers) {
    all.emplace_back(Object{{"Id", container->id},
                            {"Names", Json::Array{"/" + name}},
                            {"State", container->status},
                            {"Labels", container->config["Labels"]}});
  }
  return all;
}

Json Engine::list_volumes() const {
  Json::Array all;
  for (const std::string& name : volumes) all.emplace_back(Object{{"Name", name}, {"Driver", "local"}});
  return Object{{"Volumes", std::move(all)}};
}

std::shared_ptr<Container> Engine::find(const std::string& reference) const {
  for (const auto& [name, container] : containers) {
    if (name == reference || container->id == reference) return container;
  }
  return nullptr;
}

}  // namespace shoal::simulation

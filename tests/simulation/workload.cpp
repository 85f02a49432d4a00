#include "simulation/workload.hpp"

#include "model/state/lookup.hpp"
#include "plan/orchestrator/orchestrator_pass.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {
namespace {

constexpr std::array network_names{"small", "large"};
constexpr std::array service_names{"web-a", "web-b", "all-nodes"};

// Small, so that addresses are soon used again. It holds all that `make_all_runnable` asks for.
CreateNetwork small_network() {
  return {{.name = "small", .ipam = {.ranges = {{.subnet = Cidr{Ipv4::of(10, 9, 0, 0), 28}}}}}};
}

std::string random_service() { return service_names.at(pick(service_names.size())); }

Async<> random_pause() { return pause(0s, one_of<Duration>({100ms, 3s, 10s})); }

Availability random_availability() {
  return one_of({Availability::drain, Availability::pause, Availability::active, Availability::active});
}

EndpointSpec random_endpoint(const std::string& name, bool must_run) {
  EndpointSpec endpoint{.mode = one_of({ResolutionMode::vip, ResolutionMode::vip, ResolutionMode::dnsrr})};
  const bool may_use_host = !must_run || name == "all-nodes";
  const PublishMode mode = may_use_host && one_in(2) ? PublishMode::host : PublishMode::ingress;
  // Services contend for one port, except in the end.
  const auto port = static_cast<std::uint16_t>(must_run ? 8000 + name.back() : 8000);
  if (one_in(2) && (mode == PublishMode::host || endpoint.mode == ResolutionMode::vip))
    endpoint.ports = {{.target = 80, .published = port, .mode = mode}};
  return endpoint;
}

ServiceSpec random_spec(const std::string& name, bool must_run, const BlobId& secret, bool uses_volumes) {
  ServiceSpec spec{.name = name, .endpoint = random_endpoint(name, must_run)};
  if (name == "all-nodes") {
    spec.mode.global = Flag{};
  } else {
    spec.mode.replicated = Replicated{must_run ? 1 + pick(3) : pick(6)};
  }
  ContainerSpec& container = spec.task.container;
  container.image = !must_run && one_in(5) ? one_of({"crashing", "missing"}) : one_of({"plain", "stubborn", "checked"});
  container.stop_grace_period = 3s;
  if (must_run) container.env = {"RUNNABLE=1"};
  if (one_in(3)) container.secrets = {{{secret, "password", FileTarget{.name = "password", .mode = 0400}}}};
  if (uses_volumes && one_in(2)) {
    const bool is_cache = spec.mode.replicated && one_in(4);
    if (is_cache) spec.labels["shoal.failover"] = "5s";
    const std::string volume = std::string{is_cache ? cache_volume_prefix : ""} + name + "-{{.Task.Slot}}";
    container.mounts = {{.type = MountType::volume, .source = volume, .target = "/data"}};
  }
  if (must_run || !one_in(5)) spec.task.networks.push_back({.target = {"small"}});
  if (one_in(3)) spec.task.networks.push_back({.target = {"large"}});
  spec.update = UpdateConfig{.parallelism = pick(3),
                             .failure_action = FailureAction::proceed,
                             .monitor = 1s,
                             .order = !must_run && one_in(2) ? UpdateOrder::start_first : UpdateOrder::stop_first};
  return spec;
}

std::string spec_version_of(const Snapshot& state, const std::string& name) {
  const auto service = look_up_service(state, name);
  return service ? (*service)->spec.labels.at("spec-version") : "";
}

}  // namespace

Async<> Workload::write(std::string service, std::string spec_version, Command command) {
  log::info("user: {} is to be at version \"{}\"", service, spec_version);
  std::set<std::string>& possible = possible_[service];
  if (possible.empty()) possible.insert(spec_version_of(state(), service));
  const bool is_new = possible.insert(spec_version).second;
  const auto known = look_up_service(state(), service);
  const std::string known_id = known ? to_string((*known)->id) : "";
  const auto receipt = co_await submit(std::move(command));
  if (receipt) {
    // A replacement that got no answer may have been stored after all. Removing it brings back the known generation.
    const bool has_undone_replacement = spec_version.empty() && !known_id.empty() && receipt->id != known_id;
    if (!has_undone_replacement) possible = {spec_version};
    acknowledged_ = std::max(acknowledged_, receipt->revision);
    co_return;
  }
  log::info("user: {}", receipt.error().message);
  // Any other answer says that nothing was changed.
  if (is_new && receipt.error().kind != ErrorKind::unavailable) possible.erase(spec_version);
}

Async<> Workload::deploy(std::string name, bool must_run) {
  ServiceSpec spec = random_spec(name, must_run, secret_, uses_volumes);
  const std::string spec_version = spec.labels["spec-version"] = std::to_string(++last_spec_version_);
  const auto known = look_up_service(state(), name);
  Command command = CreateService{spec};
  if (known) command = UpdateService{name, (*known)->meta.version, spec};
  if (known && one_in(3)) command = CreateService{.spec = spec, .replaces = true};
  co_await write(name, spec_version, std::move(command));
  if (must_run || !one_in(4)) co_await remove_predecessors(name);
}

Async<bool> Workload::remove_predecessors(std::string name) {
  while (true) {
    const auto is_left = [&name](const auto& entry) {
      return entry.second->spec.name == name && is_replaced(*entry.second) && !is_deleted(*entry.second);
    };
    const auto left = std::ranges::find_if(state().all<Service>(), is_left);
    if (left == state().all<Service>().end()) co_return true;
    const Command removal = RemoveService{to_string(left->first)};
    const auto removed = co_await submit(removal);
    if (!removed) break;
  }
  co_return false;
}

// Previous generations are removed first, or one of them would come back with its own version of the spec.
Async<> Workload::remove(std::string name) {
  const bool is_alone = co_await remove_predecessors(name);
  Command removal = RemoveService{name};
  if (is_alone) co_await write(name, "", std::move(removal));
}

Async<> Workload::edit_secret() {
  const Blob& secret = *state().find(secret_);
  UpdateBlob update{secret.kind, to_string(secret.id), secret.meta.version, secret.spec};
  update.spec.data = {fmt::format("hunter{}", pick(3))};
  const Command command = update;
  co_await submit(command);
}

Async<> Workload::replace_network() {
  const Command removal = RemoveNetwork{"small"};
  const Command creation = small_network();
  co_await submit(removal);
  co_await submit(creation);
}

Async<> Workload::set_availability(NodeId node, Availability availability) {
  const Node& known = *state().find(node);
  log::info("user: {} is to be {}", known.description.hostname, availability);
  UpdateNode update{to_string(node), known.meta.version, known.spec};
  update.spec.availability = availability;
  const Command command = update;
  co_await submit(command);
}

Async<> Workload::keep_changing() {
  while (true) {
    co_await random_pause();
    const std::size_t choice = pick(10);
    if (one_in(5)) co_await edit_secret();
    if (choice < 6) {
      co_await deploy(random_service(), false);
    } else if (choice < 7) {
      co_await remove(random_service());
    } else if (choice < 8) {  // As `stack rm` and `stack deploy` do.
      for (const char* name : service_names) co_await remove(name);
      co_await replace_network();
      co_await deploy(random_service(), false);
    } else {
      const Machine& machine = any_of(cluster_.machines);
      const Availability availability = random_availability();
      co_await set_availability(machine.kernel.node(), availability);
    }
  }
}

Async<Result<CommandResult>> Workload::write_marker(Machine& manager) {
  const Command command =
      CreateBlob{BlobKind::config, {.name = fmt::format("marker-{}", ++last_marker_), .data = {"x"}}};
  auto receipt = co_await manager.submit(command);
  if (!receipt) co_return receipt;
  markers_.insert({receipt->id});
  acknowledged_ = std::max(acknowledged_, receipt->revision);
  co_return receipt;
}

Async<> Workload::keep_checking_reads(Instant end) {
  while (true_time() < end) {
    co_await pause(0s, 3s);
    const auto marker = co_await write_marker(any_of(cluster_.machines));
    if (!marker) continue;
    Machine& reader = any_of(cluster_.machines);
    const bool was_manager = reader.state() != nullptr;
    const auto caught_up = co_await reader.catch_up();
    if (!was_manager || !caught_up || reader.state() == nullptr) continue;
    check(reader.state()->find(BlobId{marker->id}) != nullptr, "a read on {} lacks a write that was acknowledged",
          reader.host.name);
  }
}

void Workload::forget_all_but(std::set<BlobId> markers) {
  markers_ = std::move(markers);
  possible_.clear();
  acknowledged_ = 0;
}

Async<> Workload::make_networks_and_secret() {
  const Command large = CreateNetwork{{.name = "large"}};
  const Command secret = CreateBlob{.spec = {.name = "password", .data = {"hunter2"}}};
  co_await replace_network();
  co_await submit(large);
  auto receipt = co_await submit(secret);
  secret_ = {must(std::move(receipt)).id};
}

// A previous generation may stay while its replacement cannot fit beside it, as on the small network. For any other
// reason it is a violation.
Async<> Workload::await_replacements() {
  const auto is_contested = [](const auto& entry) { return is_replaced(*entry.second) && !entry.second->is_retired; };
  const auto lacks_room = [](const auto& entry) {
    return is_live(*entry.second) && plan::finds_no_place(*entry.second);
  };
  for (int waited = 0; std::ranges::any_of(state().all<Service>(), is_contested); ++waited) {
    check(waited < 360, "a replacement does not end");
    co_await pause(1s, 1s);
    if (waited < 30 || std::ranges::none_of(state().all<Task>(), lacks_room)) continue;
    const auto contested = std::ranges::find_if(state().all<Service>(), is_contested);
    if (contested == state().all<Service>().end()) break;
    const std::string name = contested->second->spec.name;
    co_await remove(name);
    co_await deploy(name, true);
  }
}

Async<> Workload::make_all_runnable() {
  const Command network = small_network();
  co_await submit(network);
  for (const Machine& machine : cluster_.machines)
    co_await set_availability(machine.kernel.node(), Availability::active);
  for (const char* name : service_names) co_await deploy(name, true);
  co_await await_replacements();
  for (const char* name : service_names)
    check(look_up_service(state(), name).has_value(), "a runnable service was refused");
}

Async<> Workload::remove_all() {
  for (const char* name : service_names) co_await remove(name);
  for (const char* name : network_names) {
    const Command removal = RemoveNetwork{name};
    auto receipt = co_await submit(removal);
    must(std::move(receipt));
  }
}

std::string Workload::find_lost_write(const Snapshot& state) const {
  if (state.revision() < acknowledged_) return "";
  for (const BlobId& marker : markers_) {
    if (state.find(marker) == nullptr) return fmt::format("config {} was acknowledged, and is lost", marker);
  }
  for (const auto& [name, spec_versions] : possible_) {
    const std::string spec_version = spec_version_of(state, name);
    if (!spec_versions.contains(spec_version))
      return fmt::format("{} is at version \"{}\", but \"{}\" was acknowledged", name, spec_version,
                         *spec_versions.begin());
  }
  return "";
}

}  // namespace shoal::simulation

#include "migration/engine/containers.hpp"

#include <arpa/inet.h>

#include <charconv>

#include "agent/labels.hpp"
#include "base/codec.hpp"
#include "engine/containers.hpp"
#include "io/http/url.hpp"
#include "io/os/file.hpp"
#include "io/os/mounts.hpp"
#include "migration/engine/container_files.hpp"
#include "model/labels/swarm.hpp"
#include "model/view/backing_network.hpp"

namespace shoal::migration {
namespace {

constexpr std::string_view hidden_suffix = "-importing";

// Null if there is no such container.
Async<Result<Json>> inspect(engine::Client& engine, std::string id) {
  auto inspected = co_await engine.call("GET", fmt::format("/containers/{}/json", id));
  if (failed_with(inspected, ErrorKind::not_found)) co_return Json{};
  co_return inspected;
}

// A line of these tables starts "0: 0500000A:1F90 00000000:0000", and the remote end of a listening socket is zero.
std::vector<Ipv4> bound_addresses_of(std::int64_t pid) {
  std::set<Ipv4> addresses;
  for (const std::string_view table : {"tcp", "udp"}) {
    const std::string text = io::read_file(fmt::format("/proc/{}/net/{}", pid, table)).value_or("");
    for (const std::string_view line : split(text, '\n')) {
      const auto columns = words(line);
      std::uint32_t raw = 0;
      if (columns.size() < 3 || columns[2] != "00000000:0000") continue;
      std::from_chars(columns[1].data(), columns[1].data() + columns[1].size(), raw, 16);
      if (const Ipv4 address{ntohl(raw)}; raw != 0 && !address.is_loopback()) addresses.insert(address);
    }
  }
  return {addresses.begin(), addresses.end()};
}

std::vector<std::string> strings_of(const Json& list) {
  return from_json<std::vector<std::string>>(list).value_or(std::vector<std::string>{});
}

swarm::ContainerLink describe_link(const std::string& name, const Json& settings) {
  swarm::ContainerLink link{.name = name, .network = {settings["NetworkID"].string()}};
  const auto chosen = Ipv4::parse(settings["IPAMConfig"]["IPv4Address"].string());
  const auto address = chosen ? chosen : Ipv4::parse(settings["IPAddress"].string());
  if (address) link.address = *address;
  link.is_static = chosen.has_value();
  link.aliases = strings_of(settings["Aliases"]);
  link.driver_options = from_json<Labels>(settings["DriverOpts"]).value_or(Labels{});
  return link;
}

bool is_engine_socket(const Json& mount, const engine::SocketRedirect& redirect) {
  return mount["Type"].string() == "bind" &&
         redirected_source(redirect, mount["Source"].string()) != mount["Source"].string();
}

Container describe_container(const Json& inspected, const engine::SocketRedirect& redirect) {
  Container container{.id = inspected["Id"].string(),
                      .name = inspected["Name"].string().substr(1),
                      .is_running = inspected["State"]["Running"].boolean(),
                      .is_removed_on_exit = inspected["HostConfig"]["AutoRemove"].boolean(),
                      .network_mode = inspected["HostConfig"]["NetworkMode"].string()};
  // The label alone would not do, since `docker commit` copies it into an image.
  const std::string& task = inspected["Config"]["Labels"][swarm_task_id_label].string();
  if (!task.empty() && container.name.contains("." + task)) container.task = {task};
  for (const auto& [name, settings] : inspected["NetworkSettings"]["Networks"].members())
    container.links.push_back(describe_link(name, settings));
  if (container.is_running) container.bound_addresses = bound_addresses_of(inspected["State"]["Pid"].integer());
  container.mounts_engine_socket = std::ranges::any_of(
      inspected["Mounts"].items(), [&](const Json& mount) { return is_engine_socket(mount, redirect); });
  Json host_config = inspected["HostConfig"];
  container.has_net_admin = host_config["Privileged"].boolean() ||
                            grants_net_admin(strings_of(host_config["CapAdd"]), strings_of(host_config["CapDrop"]));
  container.mounts_socket_directory = !container.mounts_engine_socket && redirect.apply(host_config);
  return container;
}

Async<Result<>> rename(engine::Client& engine, std::string id, std::string name) {
  const auto inspected = co_await inspect(engine, id);
  if (!inspected) co_return propagate(inspected);
  if (inspected->is_null() || (*inspected)["Name"].string() == "/" + name) co_return {};
  const auto renamed = co_await engine.call("POST", fmt::format("/containers/{}/rename?name={}", id, io::escape(name)));
  if (!renamed) co_return propagate(renamed);
  co_return {};
}

// `inspected` is the container as it is now. A stopped one is known to be on a network only by the network's name.
Async<Result<>> disconnect(engine::Client& engine, const Json& inspected, const swarm::ContainerLink& link) {
  if (inspected["NetworkSettings"]["Networks"][link.name].is_null()) co_return {};
  const std::string network = inspected["State"]["Running"].boolean() ? to_string(link.network) : link.name;
  auto disconnected = co_await engine::disconnect_container(engine, inspected["Id"].string(), network);
  co_return disconnected;
}

Json settings_of(const swarm::ContainerLink& link, bool keeps_address) {
  Json settings = Json::Object{{"Aliases", to_json(link.aliases)}, {"DriverOpts", to_json(link.driver_options)}};
  if (keeps_address) settings.edit("IPAMConfig").set("IPv4Address", to_string(*link.address));
  return settings;
}

Async<Result<>> connect(engine::Client& engine, const Json& inspected, std::string network, Json settings) {
  if (!inspected["NetworkSettings"]["Networks"][network].is_null()) co_return {};
  auto connected = co_await engine::connect_container(engine, inspected["Id"].string(), network, settings);
  co_return connected;
}

}  // namespace

Async<Result<Containers>> survey_containers(engine::Client& engine, const engine::SocketRedirect& redirect) {
  const auto listed = co_await engine.call("GET", "/containers/json?all=1");
  if (!listed) co_return propagate(listed);
  Containers containers;
  for (const Json& entry : listed->items()) {
    const auto inspected = co_await inspect(engine, entry["Id"].string());
    if (!inspected) co_return propagate(inspected);
    if (!inspected->is_null()) containers.push_back(describe_container(*inspected, redirect));
  }
  co_return containers;
}

Async<Result<>> hide_from_swarm(engine::Client& engine, Container container) {
  return rename(engine, container.id, fmt::format("{}{}", container.name, hidden_suffix));
}

Async<Result<>> restore_name(engine::Client& engine, Container container) {
  return rename(engine, container.id, container.name);
}

Async<Result<>> swap_links(engine::Client& engine, Ptr<Topology> topology, Container container) {
  const auto inspected = co_await inspect(engine, container.id);
  if (!inspected) co_return propagate(inspected);
  for (const swarm::ContainerLink& link : container.links) {
    if (!link.address || inspected->is_null()) continue;
    auto swapped = co_await disconnect(engine, *inspected, link);
    const std::string backing = backing_name(*topology->networks.at(link.network));
    if (swapped) swapped = co_await connect(engine, *inspected, backing, settings_of(link, true));
    if (!swapped) co_return propagate(swapped, "moving it to Shoal's network " + link.name);
  }
  co_return {};
}

Async<Result<>> drop_links(engine::Client& engine, Container container) {
  const auto inspected = co_await inspect(engine, container.id);
  if (!inspected) co_return propagate(inspected);
  for (const swarm::ContainerLink& link : container.links) {
    const auto disconnected = co_await disconnect(engine, *inspected, link);
    if (!disconnected) co_return propagate(disconnected, "taking it off Swarm's network " + link.name);
  }
  co_return {};
}

std::string backing_network_mode(const Topology& topology, const Container& container) {
  for (const swarm::ContainerLink& link : container.links) {
    const std::string& mode = container.network_mode;
    if (link.address && (mode == link.name || (!mode.empty() && to_string(link.network).starts_with(mode))))
      return backing_name(*topology.networks.at(link.network));
  }
  return "";
}

Async<Result<>> replace_socket(engine::Client& engine, io::Worker& worker, engine::SocketRedirect redirect,
                               Container container) {
  const auto inspected = co_await inspect(engine, container.id);
  if (!inspected) co_return propagate(inspected);
  const int pid = static_cast<int>((*inspected)["State"]["Pid"].integer());
  for (const Json& mount : (*inspected)["Mounts"].items()) {
    if (pid == 0 || !is_engine_socket(mount, redirect)) continue;
    const io::SocketMount place{pid, mount["Destination"].string(), !mount["RW"].boolean(), true};
    const auto replace = std::bind_front(io::renew_socket_mount, place, redirect.shoal_socket());
    const Result<> replaced = co_await worker.run(replace);
    if (!replaced) co_return propagate(replaced, "giving it Shoal's socket");
  }
  co_return {};
}

Async<Result<>> stop(engine::Client& engine, Container container) {
  const auto found = co_await engine::inspect_container(engine, container.id);
  if (!found) co_return propagate(found);
  if (!*found) co_return {};
  auto stopped = co_await engine::stop_container(engine, **found);
  co_return stopped;
}

Async<Result<>> stop_and_remove(engine::Client& engine, Container container) {
  auto done = co_await stop(engine, container);
  if (done) done = co_await engine::remove_container(engine, container.id, true);
  co_return done;
}

Async<Result<>> leave_backing_networks(engine::Client& engine, Container container) {
  auto done = co_await stop(engine, container);
  if (done) done = co_await drop_links(engine, container);
  co_return done;
}

Async<Result<>> rejoin_swarm_networks(engine::Client& engine, Container container) {
  const auto inspected = co_await inspect(engine, container.id);
  if (!inspected) co_return propagate(inspected);
  if (inspected->is_null()) co_return {};
  for (const swarm::ContainerLink& link : container.links) {
    const std::string network = parse_backing_name(link.name)->name;
    const auto connected = co_await connect(engine, *inspected, network, settings_of(link, link.is_static));
    if (!connected) co_return propagate(connected, "putting it back on network " + network);
  }
  Result<> started;
  if (container.is_running) started = co_await engine::start_container(engine, container.id);
  co_return started;
}

}  // namespace shoal::migration

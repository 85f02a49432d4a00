#include "network/dns/records.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "network/publishing.hpp"

namespace shoal::network::dns {
namespace {

// "web" for "web.back" and "back".
std::optional<std::string_view> without_suffix(std::string_view name, std::string_view suffix) {
  if (!name.ends_with(suffix)) return std::nullopt;
  name.remove_suffix(suffix.size());
  if (!name.ends_with('.')) return std::nullopt;
  name.remove_suffix(1);
  return name;
}

std::set<std::string> in_lower_case(const std::vector<std::string>& names) {
  std::set<std::string> all;
  for (const std::string& name : names) {
    if (!name.empty()) all.insert(to_lower(name));
  }
  return all;
}

void append(std::vector<Ipv4>& to, const std::vector<Ipv4>& more) { to.insert(to.end(), more.begin(), more.end()); }

// As in the engine, a name of the cluster hides only these records of an outside name that is spelled the same.
bool is_answered_locally(Type type) {
  return type == Type::a || type == Type::aaaa || type == Type::mx || type == Type::any;
}

// Where a task's queries for names outside the cluster go. If nowhere, it has no way to reach those names either.
Decision pass_on(const Endpoint& task, Position position) {
  const bool has_egress = task.guest ? task.guest->has_egress : task.has_egress;
  const bool has_own_servers =
      task.guest ? task.guest->has_own_nameservers : !own_nameservers(task.nameservers).empty();
  if (position == Position::before_engine) {
    return {.ask_engine = has_egress || has_own_servers || task.has_local_networks,
            .ask_host = has_egress && !has_own_servers};
  }
  // REFUSED makes the engine's resolver try the container's next name server.
  if (task.guest ? task.guest->has_other_resolver : has_own_servers) return {.answer = Answer{Code::refused}};
  return {.ask_host = has_egress};
}

}  // namespace

std::vector<std::string> own_nameservers(std::vector<std::string> listed) {
  std::erase(listed, to_string(embedded_resolver_address));
  return listed;
}

Records::Records(Ptr<Topology> topology) : topology_(std::move(topology)) {
  for (const auto& [id, network] : topology_->networks) {
    // Unrelated services meet on the ingress network, so it has no names.
    if (!network->spec.ingress) zones_[id].name = to_lower(network->spec.name);
  }
  for (const auto& [id, endpoint] : topology_->endpoints) {
    for (const Interface& interface : endpoint->interfaces) {
      // A removed network keeps its names until its tasks have stopped.
      if (!topology_->networks.contains(interface.network)) zones_.try_emplace(interface.network);
    }
  }
  auto serving = serving_endpoints(*topology_);
  auto starting = starting_endpoints(*topology_);
  for (const auto& [id, load_balancer] : topology_->load_balancers)
    add_service(*load_balancer, serving[id], starting[id]);
  const NetworkGroups groups{topology_->networks};
  for (const bool is_serving : {true, false}) {
    for (const auto& [id, endpoint] : topology_->endpoints) {
      if (endpoint->serving == is_serving) add_task(*endpoint, groups);
    }
  }
}

void Records::add_service(const LoadBalancer& load_balancer, std::span<const Endpoint* const> serving,
                          std::span<const Endpoint* const> starting) {
  for (const Frontend& frontend : load_balancer.frontends) {
    const auto zone = zones_.find(frontend.network);
    if (zone == zones_.end()) continue;
    const auto addresses_of = [&](std::span<const Endpoint* const> endpoints) {
      Addresses addresses;
      for (const Endpoint* endpoint : endpoints) {
        if (const Interface* on = interface_on(*endpoint, frontend.network, *topology_))
          addresses.push_back(on->address.address);
      }
      return addresses;
    };
    Addresses tasks = addresses_of(serving);
    Addresses service = frontend.vip ? Addresses{*frontend.vip} : tasks;
    if (service.empty()) service = addresses_of(named_after(load_balancer, starting));
    if (load_balancer.lists_starting_tasks) append(tasks, addresses_of(starting));
    auto names = in_lower_case(frontend.aliases);
    names.insert(to_lower(load_balancer.name));
    for (const std::string& name : names) {
      zone->second.add_service(&ServiceNames::current, load_balancer.stack, name, service);
      zone->second.add_service(&ServiceNames::current, load_balancer.stack, "tasks." + name, tasks);
    }
  }
}

void Records::add_task(const Endpoint& endpoint, const NetworkGroups& groups) {
  for (const Interface& interface : endpoint.interfaces) {
    const Ipv4 address = interface.address.address;
    if (is_local(endpoint, *topology_)) clients_[address] = &endpoint;
    if (is_local(endpoint, *topology_) && endpoint.guest && !endpoint.guest->container.empty()) {
      attached_interfaces_[endpoint.guest->container].push_back(interface);
    }
    if (!zones_.contains(interface.network) || endpoint.names.empty()) continue;
    if (const Network* own = find_in(topology_->networks, interface.network)) {
      for (const Network* network : groups.members(*own)) zones_.at(network->id).add_task(endpoint, address);
    } else {
      zones_.at(interface.network).add_task(endpoint, address);
    }
  }
  add_former_names(endpoint);
}

void Records::add_former_names(const Endpoint& endpoint) {
  for (const Frontend& frontend : endpoint.former_names) {
    const auto zone = zones_.find(frontend.network);
    const Interface* on = interface_on(endpoint, frontend.network, *topology_);
    if (zone == zones_.end() || on == nullptr) continue;
    for (const std::string& name : in_lower_case(frontend.aliases)) {
      for (const std::string& form : {name, "tasks." + name})
        zone->second.add_service(&ServiceNames::former, endpoint.stack, form, {on->address.address});
    }
  }
}

void Records::Zone::add_service(Names ServiceNames::* kind, const std::string& stack, const std::string& service_name,
                                const Addresses& addresses) {
  append((services.*kind)[service_name], addresses);
  if (!stack.empty()) append((services_by_stack[stack].*kind)[service_name], addresses);
}

void Records::Zone::add_task(const Endpoint& endpoint, Ipv4 address) {
  hosts[address] = endpoint.names.front();
  for (const std::string& task_name : in_lower_case(endpoint.names)) {
    // A task and its replacement share a host name, which resolves to whichever of them is serving.
    Addresses& addresses = tasks[task_name];
    if (endpoint.serving || addresses.empty()) addresses.push_back(address);
  }
}

const Records::Addresses* Records::Zone::find(std::string_view wanted, std::span<const Names* const> tables) const {
  const Addresses* known = nullptr;
  for (const std::string_view form : {wanted, without_suffix(wanted, name).value_or(wanted)}) {
    for (const Names* names : tables) {
      const auto found = names->find(form);
      if (found == names->end()) continue;
      known = &found->second;
      if (!known->empty()) return known;
    }
  }
  return known;
}

std::vector<const Records::Zone*> Records::zones_of(const Endpoint& client) const {
  std::vector<const Zone*> zones;
  // An attached container has a separate endpoint on each of its networks, and queries through any one of them.
  const auto guest = attached_interfaces_.find(client.guest ? client.guest->container : "");
  for (const Interface& interface : guest != attached_interfaces_.end() ? guest->second : client.interfaces) {
    if (const auto zone = zones_.find(interface.network); zone != zones_.end()) zones.push_back(&zone->second);
  }
  return zones;
}

// Null if the name is unknown, and empty if it is that of a service without tasks.
const Records::Addresses* Records::find(const Endpoint& client, std::string_view name, Scope scope) const {
  const Addresses* known = nullptr;
  for (const Zone* zone : zones_of(client)) {
    const auto of_stack = zone->services_by_stack.find(client.stack);
    if (scope == Scope::own_stack && of_stack == zone->services_by_stack.end()) continue;
    const ServiceNames& services = scope == Scope::own_stack ? of_stack->second : zone->services;
    std::vector<const Names*> tables{&services.current};
    // Any other client could keep such an address until another task has been given it.
    if (!client.former_names.empty()) tables.push_back(&services.former);
    if (scope == Scope::everything) tables.push_back(&zone->tasks);
    const Addresses* addresses = zone->find(name, tables);
    if (addresses == nullptr) continue;
    if (!addresses->empty()) return addresses;
    known = addresses;  // The service has no tasks here, but may have on a later network.
  }
  return known;
}

std::optional<Answer> Records::look_up(const Endpoint& client, std::string_view name, Type type) const {
  const Addresses* addresses = find(client, name, Scope::own_stack);
  if (addresses == nullptr) addresses = find(client, name, Scope::everything);
  if (addresses == nullptr) return std::nullopt;
  if (addresses->empty()) return Answer{Code::no_such_name};
  return type == Type::a || type == Type::any ? Answer{.addresses = *addresses} : Answer{};
}

std::optional<Answer> Records::look_up_address(const Endpoint& client, Ipv4 address) const {
  for (const Zone* zone : zones_of(client)) {
    const auto host = zone->hosts.find(address);
    if (host == zone->hosts.end()) continue;
    return Answer{.host = zone->name.empty() ? host->second : host->second + "." + zone->name};
  }
  return std::nullopt;
}

std::optional<Answer> Records::look_up_with_search_domains(const Endpoint& client, const Query& query,
                                                           std::span<const std::string> search) const {
  for (const std::string& domain : search) {
    const auto name = without_suffix(query.name, domain);
    if (auto answer = name ? look_up(client, *name, query.type) : std::nullopt) return answer;
  }
  return std::nullopt;
}

Decision Records::decide(Ipv4 client, Position position, const Query& query,
                         std::span<const std::string> search) const {
  const auto found = clients_.find(client);
  if (found == clients_.end())
    return position == Position::before_engine ? Decision{.ask_engine = true}
                                               : Decision{.answer = Answer{Code::refused}};
  const Endpoint& task = *found->second;

  const auto address = query.type == Type::ptr ? parse_reverse_name(query.name) : std::nullopt;
  auto ours = address ? look_up_address(task, *address) : look_up(task, query.name, query.type);
  if (ours && (address || is_answered_locally(query.type))) return {.answer = std::move(ours)};

  Decision decision = pass_on(task, position);
  if (decision.answer) return decision;
  // "mail.example.com" may be the service "mail" with a search domain, but the real name comes first.
  decision.answer = ours ? std::move(ours) : look_up_with_search_domains(task, query, search);
  if (!decision.ask_engine && !decision.ask_host && !decision.answer) decision.answer = Answer{Code::no_such_name};
  return decision;
}

}  // namespace shoal::network::dns

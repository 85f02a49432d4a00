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

}  // namespace

std::vector<std::string> own_nameservers(std::vector<std::string> listed) {
  std::erase(listed, "127.0.0.11");
  return listed;
}

Records::Records(Ptr<Topology> topology) : topology_(std::move(topology)) {
  for (const auto& [id, network] : topology_->networks) {
    // Unrelated services meet on the ingress network, so it has no names.
    if (!network->spec.ingress) zones_[id].name = to_lower(network->spec.name);
  }
  auto serving = serving_endpoints(*topology_);
  for (const auto& [id, load_balancer] : topology_->load_balancers) add_service(*load_balancer, serving[id]);
  const NetworkGroups groups{topology_->networks};
  for (const bool is_serving : {true, false}) {
    for (const auto& [id, endpoint] : topology_->endpoints) {
      if (endpoint->serving == is_serving) add_task(*endpoint, groups);
    }
  }
}

void Records::add_service(const LoadBalancer& load_balancer, std::span<const Endpoint* const> serving) {
  for (const Frontend& frontend : load_balancer.frontends) {
    const auto zone = zones_.find(frontend.network);
    if (zone == zones_.end()) continue;
    Addresses tasks;
    for (const Endpoint* endpoint : serving) {
      if (const Interface* on = interface_on(*endpoint, frontend.network, *topology_))
        tasks.push_back(on->address.address);
    }
    auto names = in_lower_case(frontend.aliases);
    names.insert(to_lower(load_balancer.name));
    for (const std::string& name : names) {
      append(zone->second.services[name], frontend.vip ? Addresses{*frontend.vip} : tasks);
      append(zone->second.services["tasks." + name], tasks);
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
    for (const Network* network : groups.members(*topology_->networks.at(interface.network)))
      zones_.at(network->id).add_task(endpoint, address);
  }
}

void Records::Zone::add_task(const Endpoint& endpoint, Ipv4 address) {
  hosts[address] = endpoint.names.front();
  for (const std::string& task_name : in_lower_case(endpoint.names)) {
    // A task and its replacement share a host name, which resolves to whichever of them is serving.
    Addresses& addresses = tasks[task_name];
    if (endpoint.serving || addresses.empty()) addresses.push_back(address);
  }
}

const Records::Addresses* Records::Zone::find(std::string_view wanted) const {
  const Addresses* known = nullptr;
  for (const std::string_view form : {wanted, without_suffix(wanted, name).value_or(wanted)}) {
    for (const auto* names : {&services, &tasks}) {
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

std::optional<Answer> Records::look_up(const Endpoint& client, std::string_view name, Type type) const {
  std::optional<Answer> answer;
  for (const Zone* zone : zones_of(client)) {
    const Addresses* addresses = zone->find(name);
    if (addresses == nullptr) continue;
    if (!addresses->empty()) return type == Type::a || type == Type::any ? Answer{.addresses = *addresses} : Answer{};
    answer = Answer{Code::no_such_name};  // The service has no tasks here, but may have on a later network.
  }
  return answer;
}

std::optional<Answer> Records::look_up_address(const Endpoint& client, Ipv4 address) const {
  for (const Zone* zone : zones_of(client)) {
    const auto host = zone->hosts.find(address);
    if (host != zone->hosts.end()) return Answer{.host = host->second + "." + zone->name};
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

Decision Records::decide(Ipv4 client, const Query& query, std::span<const std::string> search) const {
  const auto found = clients_.find(client);
  if (found == clients_.end()) return {.answer = Answer{Code::refused}};
  const Endpoint& task = *found->second;

  const auto address = query.type == Type::ptr ? parse_reverse_name(query.name) : std::nullopt;
  if (auto ours = address ? look_up_address(task, *address) : look_up(task, query.name, query.type)) {
    return {.answer = std::move(ours)};
  }
  // REFUSED makes the engine's embedded resolver try the task's own name servers next.
  const bool has_own_servers = task.guest ? task.guest->has_other_resolver : !own_nameservers(task.nameservers).empty();
  if (has_own_servers) return {.answer = Answer{Code::refused}};

  // "mail.example.com" may be the service "mail" with a search domain, but the real name comes first.
  auto searched = look_up_with_search_domains(task, query, search);
  if (task.guest ? task.guest->has_egress : task.has_egress) return {.forward = true, .answer = std::move(searched)};
  return {.answer = searched.value_or(Answer{Code::no_such_name})};
}

}  // namespace shoal::network::dns

// A small cluster for the tests to vary. This node is n1.
#pragma once

#include "model/view/topology.hpp"

namespace shoal::network {

inline Ipv4 ip(std::string_view text) { return Ipv4::parse(text).value(); }
inline Cidr cidr(std::string_view text) { return Cidr::parse(text).value(); }

struct Sample {
  Topology topology{.settings = {.self = {"n1"}, .data_path_port = 4789}};

  Sample() {
    add(topology.peers, Peer{{"n1"}, 1, "one", ip("192.0.2.1")});
    add(topology.peers, Peer{{"n2"}, 2, "two", ip("192.0.2.2")});
    topology.paths[{"n2"}] = {.direct = DirectRoute{ip("192.0.2.2"), 1500}, .sources = {ip("192.0.2.2")}};
    add_network("ingress", "10.0.0.0/24");
    add_network("front", "10.0.1.0/24");
    add_network("back", "10.0.2.0/24");

    add(topology.load_balancers,
        LoadBalancer{.id = {"web"},
                     .name = "web",
                     .frontends = {{{"front"}, ip("10.0.1.2"), {"WWW"}}, {{"back"}, ip("10.0.2.2")}},
                     .ports = {{.target = 80, .published = 8080}}});
    add_task("web.1", "n1", {{"front", "10.0.1.11/24"}, {"back", "10.0.2.11/24"}});
    add_task("web.2", "n2", {{"front", "10.0.1.12/24"}, {"back", "10.0.2.12/24"}});

    add(topology.load_balancers, LoadBalancer{.id = {"db"}, .name = "db", .frontends = {{{"back"}}}});
    add_task("db.1", "n2", {{"back", "10.0.2.21/24"}});

    add_task("proxy.1", "n1", {{"front", "10.0.1.31/24"}});
  }

  template <class T>
  static void add(Table<T>& table, T object) {
    const auto id = object.id;
    table[id] = share(std::move(object));
  }

  void add_network(const std::string& name, std::string_view subnet) {
    add(topology.networks, Network{.id = {name},
                                   .spec = {.name = name, .driver = "overlay", .ingress = name == "ingress"},
                                   .ranges = {{.subnet = cidr(subnet), .gateway = cidr(subnet).address + 1}}});
  }

  // The name is "<service>.<slot>", and the first interface is the primary one.
  void add_task(const std::string& name, const std::string& node,
                const std::vector<std::pair<std::string, std::string>>& interfaces) {
    Endpoint endpoint{.id = {name},
                      .service = {name.substr(0, name.find('.'))},
                      .node = {node},
                      .names = {name},
                      .serving = true,
                      .has_egress = true};
    for (const auto& [network, address] : interfaces) {
      endpoint.interfaces.push_back({{network}, cidr(address), endpoint.interfaces.empty()});
    }
    add(topology.endpoints, endpoint);
  }

  template <class T>
  static T& edit(Table<T>& table, const std::string& id) {
    auto copy = std::make_shared<T>(*table.at({id}));
    table[{id}] = copy;
    return *copy;
  }
  Endpoint& task(const std::string& name) { return edit(topology.endpoints, name); }
  LoadBalancer& service(const std::string& name) { return edit(topology.load_balancers, name); }
};

}  // namespace shoal::network

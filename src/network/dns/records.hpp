// Service discovery: the DNS records of a topology, and how each local task's queries are answered. Pure.
#pragma once

#include <span>

#include "model/view/topology.hpp"
#include "network/dns/message.hpp"
#include "network/network_groups.hpp"

namespace shoal::network::dns {

struct Decision {
  bool forward = false;  // Ask the host's name servers.
  // The answer. For a forwarded query, it is used only if the host's servers do not know the name.
  std::optional<Answer> answer;

  bool operator==(const Decision&) const = default;
};

// The name servers of a task's spec, without the engine's embedded resolver, which would cause a forwarding loop.
std::vector<std::string> own_nameservers(std::vector<std::string> listed);

class Records {
 public:
  explicit Records(Ptr<Topology> topology);

  // `search` lists the search domains that the client may have appended to the name.
  Decision decide(Ipv4 client, const Query& query, std::span<const std::string> search) const;

 private:
  using Addresses = std::vector<Ipv4>;

  // The names of one network.
  struct Zone {
    std::string name;
    std::map<std::string, Addresses, std::less<>> services;  // Come before the names of tasks.
    std::map<std::string, Addresses, std::less<>> tasks;
    std::map<Ipv4, std::string> hosts;

    void add_task(const Endpoint& endpoint, Ipv4 address);
    const Addresses* find(std::string_view wanted) const;
  };

  void add_service(const LoadBalancer& load_balancer, std::span<const Endpoint* const> serving);
  void add_task(const Endpoint& endpoint, const NetworkGroups& groups);
  std::vector<const Zone*> zones_of(const Endpoint& client) const;
  std::optional<Answer> look_up(const Endpoint& client, std::string_view name, Type type) const;
  std::optional<Answer> look_up_address(const Endpoint& client, Ipv4 address) const;
  std::optional<Answer> look_up_with_search_domains(const Endpoint& client, const Query& query,
                                                    std::span<const std::string> search) const;

  Ptr<Topology> topology_;
  std::map<NetworkId, Zone> zones_;
  std::map<Ipv4, const Endpoint*> clients_;
  std::map<std::string, std::vector<Interface>> attached_interfaces_;  // Of local attached containers, by container.
};

}  // namespace shoal::network::dns

// The names of a topology, and what each local task is told about them. Pure.
#pragma once

#include <span>

#include "model/view/topology.hpp"
#include "network/dns/message.hpp"

namespace shoal::network::dns {

struct Decision {
  bool forward = false;  // Ask the host's name servers.
  // The reply; or if the question is forwarded, the reply in case those servers do not know the name.
  std::optional<Answer> answer;

  bool operator==(const Decision&) const = default;
};

// The name servers of a task's spec that count. One that names the engine's own resolver would only make a loop.
std::vector<std::string> own_nameservers(std::vector<std::string> listed);

class Records {
 public:
  explicit Records(Ptr<Topology> topology);

  // `search` lists the domains that the asker may have appended to a name.
  Decision decide(Ipv4 asker, const Query& query, std::span<const std::string> search) const;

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
  void add_task(const Endpoint& endpoint);
  std::vector<const Zone*> zones_of(const Endpoint& asker) const;
  std::optional<Answer> look_up(const Endpoint& asker, std::string_view name, Type type) const;
  std::optional<Answer> look_up_address(const Endpoint& asker, Ipv4 address) const;
  std::optional<Answer> look_up_searched(const Endpoint& asker, const Query& query,
                                         std::span<const std::string> search) const;

  Ptr<Topology> topology_;
  std::map<NetworkId, Zone> zones_;
  std::map<Ipv4, const Endpoint*> askers_;
  std::map<std::string, std::vector<Interface>> guest_interfaces_;  // Of local guests, by container.
};

}  // namespace shoal::network::dns

// Service discovery: the DNS records of a topology, and how each local task's queries are answered. Pure.
#pragma once

#include <span>

#include "model/view/topology.hpp"
#include "network/dns/message.hpp"
#include "network/network_groups.hpp"

namespace shoal::network::dns {

// Where a container finds the engine's embedded resolver.
inline constexpr Ipv4 embedded_resolver_address = Ipv4::of(127, 0, 0, 11);

// How a query reached Shoal's resolver, which decides where the names outside the cluster are looked up.
enum class Position {
  before_engine,  // It was meant for the engine's resolver, which has not seen it.
  behind_engine,  // The engine's resolver has forwarded it, as on a relay node and for containers that 0.1.0 started.
};

struct Decision {
  bool ask_engine = false;  // Pass the query on to the engine's resolver.
  bool ask_host = false;    // Ask the host's name servers; with `ask_engine`, only if the engine is not running.
  // The answer. For a query that is passed on, it is used only if the other servers do not know the name.
  std::optional<Answer> answer;

  bool operator==(const Decision&) const = default;
};

// The name servers of a task's spec, without the engine's embedded resolver, which would cause a forwarding loop.
std::vector<std::string> own_nameservers(std::vector<std::string> listed);

class Records {
 public:
  explicit Records(Ptr<Topology> topology);

  // `search` lists the search domains that the client may have appended to the name.
  Decision decide(Ipv4 client, Position position, const Query& query, std::span<const std::string> search) const;

 private:
  using Addresses = std::vector<Ipv4>;
  using Names = std::map<std::string, Addresses, std::less<>>;

  struct ServiceNames {
    Names current;
    Names former;  // Of removed services whose tasks are still stopping.
  };

  // The names of one network.
  struct Zone {
    std::string name;
    ServiceNames services;
    std::map<std::string, ServiceNames> services_by_stack;
    Names tasks;
    std::map<Ipv4, std::string> hosts;

    void add_service(Names ServiceNames::* kind, const std::string& stack, const std::string& service_name,
                     const Addresses& addresses);
    void add_task(const Endpoint& endpoint, Ipv4 address);
    // Searches the tables in order, for the name as it is and then without the network's name at its end.
    const Addresses* find(std::string_view wanted, std::span<const Names* const> tables) const;
  };

  enum class Scope { own_stack, everything };

  void add_service(const LoadBalancer& load_balancer, std::span<const Endpoint* const> serving,
                   std::span<const Endpoint* const> starting);
  void add_task(const Endpoint& endpoint, const NetworkGroups& groups);
  void add_former_names(const Endpoint& endpoint);
  std::vector<const Zone*> zones_of(const Endpoint& client) const;
  const Addresses* find(const Endpoint& client, std::string_view name, Scope scope) const;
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

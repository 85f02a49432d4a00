// The interface to one node's overlay networking: links, routes, load balancing, published ports and DNS. There are two
// implementations: the router (linux/), which programs the kernel, and the relay (relay/), a userspace proxy.
//
// The router's kernel state survives the process, and the next process adopts it. The relay's listeners and connections
// end with the process.
#pragma once

#include "base/json.hpp"
#include "io/async/async.hpp"
#include "model/conntrack_usage.hpp"
#include "model/finding.hpp"
#include "model/view/topology.hpp"
#include "network/publishing.hpp"

namespace shoal::engine {
class Client;
}

namespace shoal::network {

// Where the engine finds the router's network driver.
inline constexpr std::string_view plugin_socket = "/run/docker/plugins/shoal.sock";

// The endpoint option that names a container's link.
inline constexpr std::string_view interface_name_option = "com.docker.network.endpoint.ifname";

// The addresses that this node's engine could give a container on a macvlan or ipvlan network.
struct LanCandidates {
  std::string parent_link;
  std::vector<Ipv4> addresses;  // The preferred one first.
  Instant listed_at;            // When the engine was asked which are free.
};

// While `hold` is alive, no other task of any node is given the address.
struct LanClaim {
  Ipv4 address;
  std::shared_ptr<void> hold;
};

class DataPlane {
 public:
  virtual ~DataPlane() = default;

  // Lets the data plane ask the engine about its bridges and its directory. The client must outlive it.
  virtual void use_engine(engine::Client& /*engine*/) {}

  // Reconciles the node with the topology, whatever its state was before. After success, the kernel and the resolver
  // both use the topology, and containers can be started at the addresses of its local endpoints. Calls must not
  // overlap. A published port that cannot be bound is not a failure: it is retried, and listed in `problems`.
  virtual Async<Result<>> apply(Ptr<Topology> topology) = 0;

  // Removes everything that the data plane created, when the node leaves its cluster. `apply` may follow.
  virtual Async<Result<>> clear() = 0;

  // The topology in use, including the discovered paths. After a restart it is the saved one. Null if the node is in no
  // cluster.
  virtual Ptr<Topology> topology() const = 0;

  // What is wrong on this node at the moment, each with its remedy.
  virtual std::vector<std::string> problems() const = 0;

  // The addresses of local, serving tasks whose links have gone, as of a moment ago.
  virtual const std::set<Ipv4>& unlinked() const = 0;
  // For `shoal doctor`: reads the kernel, probes each path, and reports differences from the topology. Repairs nothing.
  virtual Async<Diagnosis> inspect() = 0;
  // For `shoal doctor` on a node in no cluster: whether this host could run the data plane, and be reached at `ports`.
  virtual Async<Diagnosis> check_host(std::set<Port> /*ports*/) { co_return Diagnosis{}; }
  // Pings each target once, and returns those that replied within `timeout`. Calls may overlap.
  virtual Async<Probe> probe(Probe wanted, Duration timeout) = 0;

  // This node's addresses, routes and public keys, for other nodes. Cheap while they are unchanged. Needs no topology.
  virtual Async<NetworkInfo> survey() = 0;
  // When a peer last saw this node's packets come from a new address.
  virtual Instant moved_at() const = 0;
  // Fails if this node cannot provide what the interface's network requires, such as encryption. The error is
  // `unavailable` if the node only needs more time.
  [[nodiscard]] virtual Result<> check_usable(const Interface& interface) const = 0;

  // Runs `start`, the engine's start of the container that has these interfaces, with whatever must surround that.
  virtual Async<Result<>> start_container(const std::vector<Interface>& /*interfaces*/, Async<Result<>> start) {
    return start;
  }

  // Whether connections are still open to a local endpoint.
  virtual Async<bool> has_connections(Endpoint endpoint) = 0;

  // Nothing if the kernel tracks no connections for this data plane.
  virtual std::optional<ConntrackUsage> conntrack_usage() const { return std::nullopt; }

  // The first candidate that nothing on the LAN uses or is about to. Nothing if there is none, or no way to tell.
  virtual Async<std::optional<LanClaim>> claim_lan_address(LanCandidates /*candidates*/) { co_return std::nullopt; }

  // The name of the engine network that backs all overlays, if this data plane uses just one. The data plane creates
  // and removes that network itself.
  virtual std::optional<std::string> shared_network() const { return std::nullopt; }
  // For the engine: the body that creates the backing network of an overlay, without `Name` and `Labels`.
  virtual Json backing_network(const Network& network) const = 0;
  // For the engine: the endpoint settings that put a container on a backing network at this interface's address.
  virtual Json endpoint_settings(const Interface& interface) const = 0;
  // For the engine: `HostConfig.Dns` of a container on an overlay, given the name servers that its spec asks for.
  virtual std::vector<std::string> nameservers(const std::vector<std::string>& own) const = 0;
};

struct Dirs {
  std::string data;  // Survives a reboot.
  std::string run;   // Is emptied by a reboot.
};

// Whether eBPF programs carry the router's TCP connections, and whether they also do its VXLAN on the host's NICs.
enum class FastPathMode { on, off, nic };
constexpr auto names(FastPathMode /*mode*/) { return std::array{"on", "off", "nic"}; }

// Opens the router, on Linux only. On return its engine plugin is listening, and answers from the saved topology once
// the event loop runs. Nothing else on the machine is changed until there is a topology.
[[nodiscard]] Result<std::unique_ptr<DataPlane>> open_data_plane(const Dirs& dirs, FastPathMode fast_path_mode);

// The body of `shoal resolver --data-dir DATA --run-dir RUN`, a process that the data plane starts and that outlives
// the daemon. Returns when it is no longer needed.
Async<Result<>> run_resolver(Dirs dirs);

}  // namespace shoal::network

// Carries one node's overlay traffic: links, routes, balancing, published ports and names.
//
// What the router sets up stays in place when it is destroyed or the process is killed, and the next one adopts it.
// The relay's listeners and connections go with the process.
#pragma once

#include "base/json.hpp"
#include "io/async/async.hpp"
#include "model/finding.hpp"
#include "model/view/topology.hpp"

namespace shoal::engine {
class Client;
}

namespace shoal::network {

// Where the engine finds the router's network driver.
inline constexpr std::string_view plugin_socket = "/run/docker/plugins/shoal.sock";

class DataPlane {
 public:
  virtual ~DataPlane() = default;

  // Lets it ask the engine which of the host's bridges carry containers. The client must outlive it.
  virtual void watch_bridges(engine::Client& /*engine*/) {}

  // Makes the node equal to the topology, whatever it held before. Once this has succeeded, the kernel and the
  // resolver both act on it, and containers can be started at the addresses of its local endpoints.
  // One call at a time. A published port that cannot be had is no failure: it is retried, and listed in `problems`.
  virtual Async<Result<>> apply(Ptr<Topology> topology) = 0;

  // Removes all that it made, for a node that has left its cluster. `apply` may follow.
  virtual Async<Result<>> clear() = 0;

  // The topology that it is acting on, with the paths that it has found. After a restart that is the saved one. Null
  // on a node in no cluster.
  virtual Ptr<Topology> topology() const = 0;

  // What is wrong on this node at the moment, each with its remedy.
  virtual std::vector<std::string> problems() const = 0;

  // The addresses of local, serving tasks whose links have gone, as of a moment ago.
  virtual const std::set<Ipv4>& unlinked() const = 0;
  // Reads the kernel afresh and tries each path, and says where they differ from the topology. It repairs nothing.
  virtual Async<Diagnosis> inspect() = 0;
  // Sends one probe to each, and gives those who have replied when `timeout` is over. Calls may overlap.
  virtual Async<Probe> probe(Probe wanted, Duration timeout) = 0;

  // What others need to know of this node's network. It is cheap while that stays the same, and needs no topology.
  virtual Async<NetworkInfo> survey() = 0;
  // When a peer last saw this node's packets come from a new address.
  virtual Instant moved_at() const = 0;
  // Fails if this node cannot give the interface what its network promises; or as `unavailable`, if not yet.
  [[nodiscard]] virtual Result<> check_usable(const Interface& interface) const = 0;

  // Whether connections are still open to a local endpoint.
  virtual Async<bool> has_connections(Endpoint endpoint) = 0;

  // The one engine network that stands for all overlays, if that is how it works. It makes and removes that itself.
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
  std::string run;   // Does not.
};

// The router, which only Linux has. On return its engine plugin is listening, and answers from the saved topology once
// the loop runs. Nothing else on the machine is changed while there is no topology.
[[nodiscard]] Result<std::unique_ptr<DataPlane>> open_data_plane(const Dirs& dirs);

// The body of `shoal resolver --data-dir DATA --run-dir RUN`, a process that the data plane starts and that outlives
// the daemon. Returns when it is no longer needed.
Async<Result<>> run_resolver(Dirs dirs);

}  // namespace shoal::network

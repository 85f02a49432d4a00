// The engine's network and IPAM plugin `shoal`: libnetwork's remote protocol, and what to ask the engine for.
//
// It keeps no state. The IPAM half echoes what it is asked for, so the engine holds no pool that could leak or
// overlap, and the network half finds its links by the endpoint's ID.
#pragma once

#include "base/json.hpp"
#include "io/net/stream.hpp"
#include "model/view/topology.hpp"

namespace shoal::network {

// What a container needs to know about one of its interfaces.
struct Attachment {
  std::string link;                 // In the host's namespace, for the engine to move.
  std::string name_prefix = "eth";  // The engine names the link in the container by this and a number.
  std::optional<Ipv4> gateway;      // Only the primary interface can have one.
  bool wants_bridge = false;        // Whether the engine is to supply a way out, and publish ports, by docker_gwbridge.
  std::vector<Cidr> on_link;        // Routes besides that to its own subnet.
};

// The links behind the engine's endpoints, by the engine's ID for each.
class Attachments {
 public:
  virtual ~Attachments() = default;
  // `interface_name` is what the user wants the link to be called in the container, or "".
  virtual Async<Result<>> create(std::string id, Ipv4 address, std::string interface_name) = 0;
  // `sandbox` is where the engine mounts the container's network namespace, now or later.
  virtual Async<Result<Attachment>> join(std::string id, std::string sandbox) = 0;
  // The engine has asked about the endpoint. Engine 28 first does so when it has configured the link, and before it
  // starts the container.
  virtual Async<> note_queried(std::string id) = 0;
  // An unknown ID is ignored.
  virtual Async<> destroy(std::string id) = 0;
};

// Answers one call, such as "/NetworkDriver.Join". One that is not part of the protocol fails as `unsupported`.
Async<Result<Json>> answer_plugin_call(Attachments& attachments, std::string path, Json request);

Async<> serve_plugin(io::StreamPtr connection, Attachments& attachments);

Json backing_network_body(const Network& network);
Json endpoint_settings_body(const Interface& interface);

}  // namespace shoal::network

// The engine's network and IPAM plugin `shoal`: libnetwork's remote protocol, and what to ask the engine for.
//
// It keeps no state. The IPAM half echoes what it is asked for, so the engine holds no pool that could leak or
// overlap, and the network half finds its links by the endpoint's ID. It never calls the engine.
#pragma once

#include "base/json.hpp"
#include "io/net/stream.hpp"
#include "model/view/topology.hpp"

namespace shoal::network {

// What a container needs to know about one of its interfaces.
struct Attachment {
  std::string link;             // In the host's namespace, for the engine to move.
  std::optional<Ipv4> gateway;  // Only the primary interface has one.
  bool wants_bridge = false;    // Whether the engine is to supply a way out, and publish ports, by docker_gwbridge.
  std::vector<Cidr> on_link;    // Routes besides that to its own subnet.
};

// The links behind the engine's endpoints, by the engine's ID for each.
class Attachments {
 public:
  virtual ~Attachments() = default;
  virtual Async<Result<>> create(std::string id, Ipv4 address) = 0;
  virtual Async<Result<Attachment>> join(std::string id) = 0;
  // An unknown ID is ignored.
  virtual Async<> destroy(std::string id) = 0;
};

// Answers one call, such as "/NetworkDriver.Join". One that is not part of the protocol fails as `unsupported`.
Async<Result<Json>> answer_plugin_call(Attachments& attachments, std::string path, Json request);

Async<> serve_plugin(io::StreamPtr connection, Attachments& attachments);

Json backing_network_body(const Network& network);
Json endpoint_settings_body(const Interface& interface);

}  // namespace shoal::network

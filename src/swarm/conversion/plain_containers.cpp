// Gives the plain containers on attachable networks their leases.
#include "plan/allocator/leases.hpp"
#include "swarm/conversion/converter.hpp"

namespace shoal::swarm {
namespace {

const Network* swarm_network_of(const ContainerLink& link, const Snapshot& state) {
  const Network* network = state.find(link.network.empty() ? NetworkId{link.name} : link.network);
  if (const auto named = state.named<Network>(link.name); link.network.empty() && !named.empty()) network = named[0];
  return network != nullptr && !network->predefined ? network : nullptr;
}

// The agent fills in the rest of the lease once it runs.
Result<> lease_address(Converter& converter, const NodeId& node, const EngineContainer& container,
                       ContainerLink& link) {
  const Network& network = *swarm_network_of(link, converter.state());
  if (!is_overlay(network)) {
    return fail(ErrorKind::unsupported, "it is on the {} network {}, which the engine must make again; disconnect it",
                network.spec.driver, network.spec.name);
  }
  const LeaseId id{converter.context.mint_id()};
  const auto granted = plan::grant_lease(converter.state(), node, id, to_string(network.id), link.address);
  if (!granted) return propagate(granted);
  Lease lease = *granted->writes<Lease>().at(id);
  lease.guest = {.container = container.id,
                 .names = {container.name, container.id.substr(0, short_id_length)},
                 .running = container.is_running,
                 .has_egress = !network.spec.internal,
                 .has_other_resolver = true};
  std::ranges::copy(link.aliases, std::back_inserter(lease.guest.names));
  link.network = network.id;
  link.address = lease.address->address;
  converter.put(std::move(lease));
  return {};
}

void convert_plain_container(Converter& converter, const Node& node, EngineContainer container) {
  const std::string subject = fmt::format("container {} on {}", container.name, node.description.hostname);
  std::erase_if(container.links,
                [&](const ContainerLink& link) { return swarm_network_of(link, converter.state()) == nullptr; });
  for (ContainerLink& link : container.links)
    converter.require(subject, lease_address(converter, node.id, container, link));
  Findings& warnings = converter.result.warnings;
  if (!container.links.empty() && container.is_running) {
    warnings.push_back(
        {{},
         subject,
         "it is no task, and gets new links to Shoal's networks, at the same addresses",
         container.has_net_admin ? "if it sets up routes or a firewall, restart it after the move" : ""});
  }
  if (container.mounts_engine_socket && container.is_running) {
    warnings.push_back({{},
                        subject,
                        "it is given Shoal's socket in place of the engine's, but only until it or Shoal restarts",
                        "run `sudo shoal default-endpoint on` on that node"});
  }
  if (!container.links.empty() || container.mounts_engine_socket)
    converter.result.kept[node.id].push_back(std::move(container));
}

}  // namespace

void convert_plain_containers(Converter& converter) {
  // Those that have no address come last, so that they take none that is in use.
  for (const bool is_running : {true, false}) {
    for (const auto& [id, survey] : converter.surveys) {
      const Node* node = converter.state().find(id);
      for (const EngineContainer& container : survey.containers) {
        if (node != nullptr && container.task.empty() && container.is_running == is_running)
          convert_plain_container(converter, *node, container);
      }
    }
  }
}

}  // namespace shoal::swarm

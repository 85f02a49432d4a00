// The ways in which the API treats particular clients differently. This is the only place that recognises a client:
// handlers test a flag, and never the User-Agent. See docs/terraform.md.
#pragma once

#include <string_view>

#include "api/compat/versions.hpp"

namespace shoal::api {

// Every flag is off for an ordinary client.
struct ClientQuirks {
  // Terraform's Docker provider.

  // A service's networks are stored with the names that the client gave, and read back as those names instead of IDs.
  // Terraform replaces a service whose network does not read back as it was written.
  bool keeps_network_names = false;
  // A network that was given a subnet reads back with the ranges as given, without the gateway that Shoal chose.
  // Terraform replaces a network that reads back with a gateway which it did not give.
  bool hides_allocated_gateway = false;
  // A service's name stays ambiguous in the task query that precedes a delete while a predecessor remains that was
  // deleted by a repeated create. Terraform may still hold that predecessor's ID. See task_selection.cpp.
  bool counts_repeated_predecessors = false;

  // Traefik's Swarm provider.

  // Of a service's generations, a list has only the one that gets the traffic, even if that has been deleted. Traefik
  // dials tasks itself, and drops a route that two services define differently. The tasks of any generation are those
  // of that one too, because the traffic may move between Traefik's list of services and its list of tasks.
  bool lists_serving_generation_only = false;
  // Deleted networks are listed for as long as they are kept. Traefik uses a task only if its network is listed.
  bool lists_deleted_networks = false;
  // A replaced service or network keeps its name, without the "~ID" suffix. Traefik picks a task's network by name.
  bool keeps_replaced_names = false;

  // Clients of API 1.44 and later.

  // The networks in a service's deprecated top-level field are shown in its task template too. The docker CLI 29 does
  // not know that field, and would send the service back without networks.
  bool may_drop_service_networks = false;

  bool operator==(const ClientQuirks&) const = default;
};

ClientQuirks quirks_for(std::string_view user_agent, ApiVersion version);

}  // namespace shoal::api

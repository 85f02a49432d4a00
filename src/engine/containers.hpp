// The engine's calls on containers. A `reference` is a container's name or ID.
#pragma once

#include <set>

#include "engine/client.hpp"
#include "model/objects/port.hpp"

namespace shoal::engine {

enum class Phase { created, running, exited };
enum class Health { unchecked, starting, healthy, unhealthy };

struct Container {
  std::string id;
  Phase phase = Phase::created;  // A paused container counts as running.
  Health health = Health::unchecked;
  int pid = 0;
  int exit_code = 0;
  bool out_of_memory = false;
  Duration stop_timeout{};
  std::set<std::string> networks;
  std::vector<PortConfig> exposed_ports;
  std::string check_output;  // The end of its last failed health check's output, as one line.
  std::string node;          // The ID of the node whose task it was made for.
};

// Nothing if there is no such container.
Async<Result<std::optional<Container>>> inspect_container(Client& client, std::string reference);

Async<Result<>> create_container(Client& client, const std::string& name, const Json& body);

// Unpacks a tar archive at the root of the container's file system.
Async<Result<>> copy_into_container(Client& client, std::string reference, std::string archive);

// These four succeed where the container is already as asked.
Async<Result<>> start_container(Client& client, const std::string& reference);
Async<Result<>> stop_container(Client& client, const Container& container);
Async<Result<>> kill_container(Client& client, const std::string& reference);
// Its anonymous volumes go with it, unless `keeps_volumes` is set. Named volumes always stay.
Async<Result<>> remove_container(Client& client, const std::string& reference, bool keeps_volumes);

Async<Result<>> connect_container(Client& client, const std::string& reference, const std::string& network,
                                  const Json& settings);

Async<Result<>> disconnect_container(Client& client, const std::string& reference, const std::string& network);

}  // namespace shoal::engine

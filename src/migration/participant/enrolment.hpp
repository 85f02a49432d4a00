// What a node keeps on disk about an import, in import/enrolment.json.
#pragma once

#include "migration/engine/engine_process.hpp"
#include "migration/engine/swarm_directory.hpp"
#include "migration/steps.hpp"

namespace shoal::migration {

struct Enrolment {
  Phase phase = Phase::none;
  NodeId self;
  protocol::Credentials credentials;  // See channel/credentials.hpp.
  std::vector<HostPort> managers;     // The other managers of the Swarm.
  std::uint16_t swarm_port = 0;       // Zero on a worker.
  EngineSetup engine;

  // From `prepare` on.
  NodeId coordinator;
  std::string topology;
  std::vector<swarm::EngineContainer> kept;
  swarm::WayBack way_back;
  // From `leave` on: the plain containers, as they were under Shoal, with only their links on backing networks.
  std::vector<swarm::EngineContainer> plain;

  static Fields<Enrolment> fields();
};

// Fails, with a remedy, unless the engine's reply to `GET /info` is that of a working member of a Swarm.
[[nodiscard]] Result<> check_is_in_swarm(const Json& info);

// A new enrolment, for the Swarm that the engine is in.
Async<Result<Enrolment>> make_enrolment(engine::Client& engine, io::Worker& worker, EngineCommands commands);

// The engine's addresses in its Swarm, in the fields that a survey has for them.
[[nodiscard]] Result<swarm::NodeSurvey> survey_addresses(const Json& info, const SwarmAddresses& given);

}  // namespace shoal::migration

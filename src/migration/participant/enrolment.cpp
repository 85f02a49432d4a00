#include "migration/participant/enrolment.hpp"

#include "base/codec.hpp"
#include "migration/channel/credentials.hpp"

namespace shoal::migration {
namespace {

// Swarm's default is all addresses, which newer engines write as [::].
HostPort listen_address_of(const SwarmAddresses& given) {
  HostPort listen = HostPort::parse(given.listen).value_or(HostPort{});
  if (!Ipv4::parse(listen.host)) listen.host = to_string(Ipv4{});
  if (listen.port == 0) listen.port = default_control_port;
  return listen;
}

Result<Enrolment> enrol_engine(const Json& info, const std::string& unlock_key, const EngineCommands& commands) {
  auto setup = find_engine_setup(info["DockerRootDir"].string(), commands);
  if (!setup) return propagate(setup);
  const SwarmDirectory directory{setup->root};
  if (const auto movable = directory.check_can_set_aside(); !movable) return propagate(movable);
  const auto addresses = directory.addresses();
  const auto of_swarm = addresses ? directory.credentials(unlock_key) : propagate(addresses);
  auto credentials = of_swarm ? delegate(*of_swarm) : of_swarm;
  if (!credentials) return propagate(credentials);

  const Json& swarm = info["Swarm"];
  Enrolment enrolment{.phase = Phase::enrolled,
                      .self = {swarm["NodeID"].string()},
                      .credentials = std::move(*credentials),
                      .engine = std::move(*setup)};
  if (swarm["ControlAvailable"].boolean()) enrolment.swarm_port = listen_address_of(*addresses).port;
  for (const Json& manager : swarm["RemoteManagers"].items()) {
    const auto address = HostPort::parse(manager["Addr"].string());
    if (address && manager["NodeID"].string() != to_string(enrolment.self)) enrolment.managers.push_back(*address);
  }
  return enrolment;
}

}  // namespace

Fields<Enrolment> Enrolment::fields() {
  return {field<&Enrolment::phase>("Phase"),
          field<&Enrolment::self>("NodeID"),
          field<&Enrolment::credentials>("Credentials"),
          field<&Enrolment::managers>("Managers"),
          field<&Enrolment::swarm_port>("SwarmPort"),
          field<&Enrolment::engine>("Engine"),
          field<&Enrolment::coordinator>("Coordinator"),
          field<&Enrolment::topology>("Topology"),
          field<&Enrolment::kept>("Containers"),
          field<&Enrolment::way_back>("WayBack"),
          field<&Enrolment::plain>("PlainContainers")};
}

Result<> check_is_in_swarm(const Json& info) {
  const std::string& state = info["Swarm"]["LocalNodeState"].string();
  if (state == "active") return {};
  if (state == "locked") return fail(ErrorKind::conflict, "this manager is locked; run `docker swarm unlock` there");
  if (state == "inactive")
    return fail(ErrorKind::conflict, "the engine is in no Swarm; to make a new cluster, run `docker swarm init`");
  return fail(ErrorKind::unavailable, "the engine's state in its Swarm is {}; see `docker info`", state);
}

Async<Result<Enrolment>> make_enrolment(engine::Client& engine, io::Worker& worker, EngineCommands commands) {
  const auto info = co_await engine.call("GET", "/info");
  if (const auto member = info ? check_is_in_swarm(*info) : propagate(info); !member) co_return propagate(member);
  Result<Json> unlock;
  if ((*info)["Swarm"]["ControlAvailable"].boolean()) unlock = co_await engine.call("GET", "/swarm/unlockkey");
  if (!unlock) co_return propagate(unlock);
  const auto enrol = std::bind_front(enrol_engine, *info, (*unlock)["UnlockKey"].string(), commands);
  auto enrolment = co_await worker.run(enrol);
  co_return enrolment;
}

Result<swarm::NodeSurvey> survey_addresses(const Json& info, const SwarmAddresses& given) {
  const bool is_pinned = !given.data_path.empty();
  const auto data_address = Ipv4::parse(is_pinned ? given.data_path : info["Swarm"]["NodeAddr"].string());
  if (!data_address) {
    return fail(ErrorKind::unsupported,
                "it has no IPv4 address in the Swarm; join it again with an IPv4 --advertise-addr");
  }
  const HostPort listen = listen_address_of(given);
  return swarm::NodeSurvey{.listen = listen,
                           .advertise = HostPort::parse(given.advertise).value_or(HostPort{"", listen.port}),
                           .data_address = *data_address,
                           .is_pinned = is_pinned};
}

}  // namespace shoal::migration

// Converts services, with their previous specs, credentials, ports and VIPs.
#include "model/validate/label_effects.hpp"
#include "model/validate/labels.hpp"
#include "model/validate/spec_sizes.hpp"
#include "model/validate/validate.hpp"
#include "plan/allocator/ports.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "swarm/conversion/converter.hpp"

namespace shoal::swarm {
namespace {

Result<ServiceSpec> read_service_spec(const Json& shown) {
  if (const std::string& runtime = shown["TaskTemplate"]["Runtime"].string(); runtime == "plugin")
    return fail(ErrorKind::unsupported,
                "Shoal runs no plugin services; remove it, and install the plugin on each node");
  auto spec = decode_whole<ServiceSpec>(shown);
  if (const auto valid = spec ? validate(*spec) : Result<>{}; !valid) return propagate(valid);
  return spec;
}

// The spec's ports in their order, with the numbers that Swarm has chosen.
Result<std::vector<PortConfig>> numbered_ports(std::vector<PortConfig> ports, std::vector<PortConfig> allocated) {
  std::erase_if(allocated, [&](const PortConfig& port) { return std::ranges::count(ports, port) > 0; });
  for (PortConfig& port : ports) {
    if (port.mode != PublishMode::ingress || port.published != 0) continue;
    const auto chosen = std::ranges::find_if(allocated, [&](const PortConfig& other) {
      return other.mode == port.mode && other.protocol == port.protocol && other.target == port.target;
    });
    if (chosen == allocated.end())
      return fail(ErrorKind::conflict, "Swarm has not published its port {}; see `docker service ps`", port.target);
    port.published = chosen->published;
    allocated.erase(chosen);
  }
  return ports;
}

Result<> read_endpoint(Service& service, const Json& shown) {
  const auto allocated = from_json<std::vector<PortConfig>>(shown["Ports"]);
  auto ports = allocated ? numbered_ports(endpoint_of(service.spec).ports, *allocated) : allocated;
  if (!ports) return propagate(ports);
  service.ports = std::move(*ports);
  for (const Json& vip : shown["VirtualIPs"].items()) {
    if (const auto address = Cidr::parse(vip["Addr"].string()))
      service.virtual_ips.push_back({{vip["NetworkID"].string()}, *address});
  }
  return {};
}

Result<> read_progress(Service& service, const Json& shown) {
  if (is_job(service.spec.mode)) {
    const Json& job = shown["JobStatus"];
    service.job_status = JobStatus{static_cast<std::uint64_t>(job["JobIteration"]["Index"].integer()),
                                   parse_timestamp(job["LastExecution"].string()).value_or(service.meta.updated_at)};
  }
  if (shown["UpdateStatus"]["State"].string().empty()) return {};
  const auto status = from_json<UpdateStatus>(shown["UpdateStatus"]);
  if (!status) return propagate(status);
  service.update_status = *status;
  if (plan::is_rolling(service))
    return fail(ErrorKind::conflict,
                "it is being updated; wait until `docker service inspect` shows that this has ended");
  return {};
}

Result<Service> read_service(const Json& shown, const RaftStore& raft, const Snapshot& state) {
  auto spec = read_service_spec(shown["Spec"]);
  if (!spec) return propagate(spec);
  const RaftObject& stored = raft.services.at(shown["ID"].string());
  Service service{.id = {shown["ID"].string()},
                  .meta = meta_of(shown),
                  .spec = std::move(*spec),
                  .registry_auth = stored.secret,
                  .previous_registry_auth = stored.previous_secret};
  if (!shown["PreviousSpec"].is_null()) {
    auto previous = read_service_spec(shown["PreviousSpec"]);
    if (!previous) {
      return fail(
          previous.error().kind,
          "Shoal could not roll it back to its previous spec ({}); replace that spec by running `docker service "
          "update {}`",
          cut(previous.error().message, ';').before, service.spec.name);
    }
    service.previous_spec = std::move(*previous);
  }
  auto usable = check_spec_sizes(service.spec, state.all<Blob>());
  if (usable) usable = check_label_effects(service.spec, nullptr);
  if (usable) usable = read_endpoint(service, shown["Endpoint"]);
  if (usable) usable = read_progress(service, shown);
  if (!usable) return propagate(usable);
  return service;
}

void warn_of_changes(Findings& warnings, const Service& service) {
  const ContainerSpec& container = service.spec.task.container;
  if (plan::has_ingress_port(service.ports) && !wants_source_nat(service.spec.labels) &&
      grants_net_admin(container.capability_add, container.capability_drop)) {
    warnings.push_back({{},
                        "service " + service.spec.name,
                        "it may have a firewall of its own, and its clients will no longer come from its own subnet",
                        "if it admits only that subnet, give the service the label shoal.publish.source=node first"});
  }
}

}  // namespace

void convert_services(Converter& converter) {
  for (const Json& shown : converter.swarm.services.items()) {
    auto service = read_service(shown, converter.swarm.raft, converter.state());
    if (!converter.require("service " + shown["Spec"]["Name"].string(), service)) continue;
    const auto is_known = [&](const NetworkAttachment& attachment) {
      return converter.state().find(attachment.target) != nullptr;
    };
    if (!std::ranges::all_of(networks_of(service->spec), is_known)) {
      converter.refuse("service " + service->spec.name, "one of its networks cannot be imported; mend that network");
      continue;
    }
    warn_of_changes(converter.result.warnings, *service);
    converter.put(std::move(*service));
  }
}

}  // namespace shoal::swarm

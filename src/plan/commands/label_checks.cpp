#include "plan/commands/label_checks.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/labels/host_options.hpp"
#include "model/labels/port_access.hpp"
#include "model/state/store_format.hpp"
#include "model/validate/required_features.hpp"
#include "plan/allocator/ipam.hpp"
#include "plan/orchestrator/dependencies.hpp"

namespace shoal::plan {
namespace {

Result<> check_ports_can_be_restricted(const Snapshot& snapshot, const ServiceSpec& spec) {
  const PortRules rules{spec.labels};
  const auto is_restricted = [&rules](const PortConfig& port) { return rules.access_to(port).is_restricted(); };
  if (rules.empty() || std::ranges::none_of(endpoint_of(spec).ports, is_restricted)) return {};
  for (const NetworkAttachment& attachment : networks_of(spec)) {
    if (const Network* network = snapshot.find(attachment.target); network->predefined) {
      return fail(ErrorKind::invalid, "a port cannot be restricted on the network {}; use an overlay network",
                  network->spec.name);
    }
  }
  if (ingress_network(snapshot) != nullptr) return {};
  return fail(
      ErrorKind::invalid,
      "a restricted port needs the ingress network; run `docker network create --driver overlay --ingress ingress`");
}

}  // namespace

Result<> check_labels_in_cluster(const Snapshot& snapshot, const ServiceSpec& spec) {
  if (!needs_upgraded_managers(spec.labels)) return {};
  if (auto upgraded = check_store_format_5_is_allowed(snapshot); !upgraded) return upgraded;
  const std::string_view privilege = root_equivalent_label(spec.labels);
  if (!privilege.empty() && !snapshot.cluster().allows_privileged) {
    return fail(ErrorKind::forbidden,
                "label {} can give tasks root on their nodes; to allow that, run `shoal settings set privileged=true`",
                privilege);
  }
  const auto restrictable = check_ports_can_be_restricted(snapshot, spec);
  return restrictable ? check_no_cycle(snapshot, spec) : restrictable;
}

Result<> check_no_service_is_privileged(const Snapshot& snapshot) {
  std::set<std::string> names;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (!is_deleted(*service) && !root_equivalent_label(service->spec.labels).empty())
      names.insert(shown_name(*service));
  }
  if (names.empty()) return {};
  return fail(ErrorKind::conflict,
              "{} would keep privileges that the setting no longer allows; update or remove them first",
              join(names, ", "));
}

}  // namespace shoal::plan

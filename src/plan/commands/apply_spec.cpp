#include "plan/commands/apply_spec.hpp"

#include "base/text.hpp"
#include "model/state/lookup.hpp"
#include "plan/allocator/ipam.hpp"
#include "plan/allocator/ports.hpp"
#include "plan/commands/label_checks.hpp"
#include "plan/commands/rpc_error.hpp"
#include "plan/orchestrator/autoscaler.hpp"
#include "plan/replace/gc.hpp"
#include "plan/scheduler/filters.hpp"

namespace shoal::plan {
namespace {

// A stack file may reach one network by two names, each with its own aliases.
Result<> merge_attachment(NetworkAttachment& first, const NetworkAttachment& second, const Network& network) {
  if (first.target != second.target || first.driver_options != second.driver_options) {
    return refuse(ErrorKind::invalid, "network {} is attached twice, in different ways; list it once",
                  network.spec.name);
  }
  first.aliases.insert(first.aliases.end(), second.aliases.begin(), second.aliases.end());
  return {};
}

Result<> resolve_networks(const Snapshot& snapshot, std::vector<NetworkAttachment>& attachments) {
  std::map<std::string, std::size_t> positions;
  for (NetworkAttachment& attachment : std::exchange(attachments, {})) {
    const auto found = look_up_network(snapshot, to_string(attachment.target));
    if (!found) return propagate(found);
    const Network& network = **found;
    if (network.spec.ingress) {
      return refuse(ErrorKind::invalid,
                    "Service cannot be explicitly attached to the ingress network \"{}\"; publish a port instead",
                    network.spec.name);
    }
    attachment.target = network.id;
    const auto [position, is_new] = positions.try_emplace(network.spec.name, attachments.size());
    if (is_new) {
      attachments.push_back(std::move(attachment));
    } else if (auto merged = merge_attachment(attachments[position->second], attachment, network); !merged) {
      return merged;
    }
  }
  return {};
}

// A manager of release 0.1.0 would crash on a reservation by name, and would let counts of one kind overlap.
Result<> check_managers_can_reserve(const Snapshot& snapshot, const TaskSpec& spec) {
  if (!spec.resources || !spec.resources->reservations) return {};
  std::set<std::string_view> kinds;
  const auto is_newer = [&](const GenericResource& wanted) {
    return wanted.named || !kinds.insert(wanted.discrete->kind).second;
  };
  if (std::ranges::none_of(spec.resources->reservations->generic, is_newer) || !has_older_manager(snapshot)) return {};
  return refuse(ErrorKind::unsupported,
                "a manager runs an earlier release, which takes one count for each kind of generic resource, and no "
                "name; upgrade every manager first");
}

// A deleted secret or config may be used only by the services that already refer to it.
bool is_open_to(const Service& service, const Blob& blob) {
  return !is_deleted(blob) || refers_to(service.spec.task, blob.id) ||
         (service.previous_spec && refers_to(service.previous_spec->task, blob.id));
}

template <class Reference>
Result<> check_blobs(const Snapshot& snapshot, const Service& service, const std::vector<Reference>& references,
                     BlobKind kind) {
  std::vector<std::string_view> missing;
  for (const BlobReference& reference : references) {
    const Blob* blob = snapshot.find(reference.id);
    if (blob == nullptr || blob->kind != kind || !is_open_to(service, *blob) || blob->spec.name != reference.name)
      missing.push_back(reference.name);
  }
  if (missing.empty()) return {};
  return refuse(ErrorKind::invalid, "{0}{1} not found: {2}; see `docker {0} ls` for names and IDs", kind,
                missing.size() > 1 ? "s" : "", join(missing, ", "));
}

Result<> resolve_references(const Snapshot& snapshot, const Service& service, ServiceSpec& spec) {
  const ContainerSpec& container = spec.task.container;
  if (auto resolved = resolve_networks(snapshot, spec.task.networks); !resolved) return resolved;
  if (auto resolved = resolve_networks(snapshot, spec.networks); !resolved) return resolved;
  if (auto found = check_blobs(snapshot, service, container.secrets, BlobKind::secret); !found) return found;
  if (auto found = check_blobs(snapshot, service, container.configs, BlobKind::config); !found) return found;
  if (has_ingress_port(endpoint_of(spec).ports) && ingress_network(snapshot) == nullptr) {
    return refuse_for_now(
        "service needs ingress network, but no ingress network is present; run `docker network create --driver "
        "overlay --ingress ingress`");
  }
  return {};
}

Pins newest_editions(const Snapshot& snapshot, const ContainerSpec& container) {
  Pins pins;
  for (const BlobReference* reference : blob_references(container)) {
    if (const Revision edition = snapshot.find(reference->id)->edition; edition != 0) pins[reference->id] = edition;
  }
  return pins;
}

void forget_last_update(Service& service) {
  service.update_status.reset();
  service.update_tally = {};
  service.rollback_cause.clear();
  service.has_restored_spec = false;
}

}  // namespace

Result<Service> apply_spec(const Snapshot& snapshot, Service service, ServiceSpec spec, std::string registry_auth) {
  if (const auto resolved = resolve_references(snapshot, service, spec); !resolved) return propagate(resolved);
  if (const auto usable = check_managers_can_reserve(snapshot, spec.task); !usable) return propagate(usable);
  if (const auto usable = check_labels_in_cluster(snapshot, spec); !usable) return as_rpc(usable.error());
  auto ports = publish_ports(snapshot, service, spec);
  if (!ports) return propagate(ports);

  service.previous_spec = std::exchange(service.spec, std::move(spec));
  service.previous_registry_auth = std::exchange(service.registry_auth, std::move(registry_auth));
  service.previous_pins = std::exchange(service.pins, newest_editions(snapshot, service.spec.task.container));
  std::erase_if(service.network_names, [&](const auto& entry) { return !attaches_to(service.spec, entry.first); });
  service.ports = std::move(*ports);
  service.virtual_ips = choose_virtual_ips(snapshot, service);
  forget_last_update(service);
  return service;
}

Result<Service> apply_previous_spec(const Snapshot& snapshot, const Service& service) {
  ServiceSpec spec = *service.previous_spec;
  keep_autoscaled_count(spec, &service.spec);
  keep_ports_private(spec, service.spec);
  auto restored = apply_spec(snapshot, service, std::move(spec), service.previous_registry_auth);
  if (!restored) return restored;
  restored->pins = service.previous_pins;
  restored->has_restored_spec = true;
  return restored;
}

Service adopt_edition(Service service, const BlobId& blob, Revision edition) {
  service.previous_spec = service.spec;
  service.previous_registry_auth = service.registry_auth;
  service.previous_pins = service.pins;
  service.pins.erase(blob);
  if (edition != 0) service.pins[blob] = edition;
  forget_last_update(service);
  return service;
}

}  // namespace shoal::plan

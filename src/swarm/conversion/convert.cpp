#include "swarm/conversion/convert.hpp"

#include "plan/allocator/ipam.hpp"
#include "plan/commands/cluster_limits.hpp"
#include "plan/orchestrator/orchestrate.hpp"
#include "swarm/conversion/converter.hpp"

namespace shoal::swarm {
namespace {

// The orchestrator takes one kind of step at a time, and has about this many kinds.
constexpr int rehearsal_steps = 12;

// Shoal gives a service a VIP on ingress only if it has no other way out.
void drop_unused_virtual_ips(Converter& converter) {
  Batch batch;
  for (const auto& [id, known] : converter.state().all<Service>()) {
    Service service = *known;
    service.virtual_ips = plan::choose_virtual_ips(converter.state(), service);
    std::erase_if(service.virtual_ips,
                  [&](const VirtualIp& vip) { return std::ranges::count(known->virtual_ips, vip) == 0; });
    batch.put(std::move(service));
  }
  converter.apply(batch);
}

// Runs the orchestrator on a copy of the state, to find what it would do to a service that Swarm leaves alone.
void rehearse(Converter& converter) {
  const Snapshot& before = converter.state();
  Snapshot after = before;
  for (const auto& [id, service] : before.all<Service>()) {
    for (int step = 0; step < rehearsal_steps; ++step) {
      const plan::Decision decision = plan::orchestrate(after, id, converter.context);
      if (decision.batch.empty()) break;
      after.apply(decision.batch);
    }
    const auto is_new = [&](const auto& entry) { return before.find(entry.first) == nullptr; };
    const auto ends_a_running_task = [&](const auto& entry) {
      const Task* known = before.find(is_new(entry) ? entry.second->predecessor : entry.first);
      return known != nullptr && is_serving(*known) && (is_new(entry) || !is_wanted(entry.second->desired));
    };
    const std::string subject = "service " + service->spec.name;
    if (service->job_status && std::ranges::any_of(after.tasks_of(id), is_new)) {
      converter.refuse(subject, "the job has work left, which Shoal would start; let it finish, or remove it");
    } else if (std::ranges::any_of(after.tasks_of(id), ends_a_running_task)) {
      converter.result.restarts.push_back(
          {{}, subject, "some of its tasks no longer fit their spec or their node, and will be replaced"});
    }
  }
}

Revision latest_version(const Snapshot& state) {
  Revision latest = state.all<Task>().size();  // Tasks are put in order by revisions up to this one.
  for_each_kind([&]<class T>() {
    if constexpr (requires { &T::meta; }) {
      for (const auto& [id, object] : state.all<T>()) latest = std::max(latest, object->meta.version);
    }
  });
  return latest;
}

}  // namespace

Meta meta_of(const Json& object) {
  const auto time = [&](std::string_view key) { return parse_timestamp(object[key].string()).value_or(Timestamp{}); };
  return {static_cast<Revision>(object["Version"]["Index"].integer()), time("CreatedAt"), time("UpdatedAt")};
}

Conversion convert(const Export& swarm, const NodeSurveys& surveys, const plan::Context& context) {
  Converter converter{swarm, surveys, context};
  if (!convert_cluster(converter)) return std::move(converter.result);
  for (const auto step :
       {convert_nodes, convert_networks, convert_blobs, convert_services, convert_tasks, convert_plain_containers})
    step(converter);
  if (!converter.result.obstacles.empty()) return std::move(converter.result);
  drop_unused_virtual_ips(converter);
  converter.result.state.apply({}, latest_version(converter.state()) + 1);
  converter.require("swarm", plan::check_cluster_limits({}, difference({}, converter.state())));
  rehearse(converter);
  return std::move(converter.result);
}

}  // namespace shoal::swarm

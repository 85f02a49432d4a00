#include "api/render/metrics.hpp"

#include <algorithm>

#include "api/render/networks.hpp"
#include "base/text.hpp"
#include "model/finding.hpp"
#include "model/state/outdated.hpp"

namespace shoal::api {
namespace {

constexpr Duration removal_timeout = 1min;  // Beyond the task's grace period.

class MetricsPage {
 public:
  void begin(std::string_view name, std::string_view help, std::string_view type = "gauge") {
    name_ = name;
    text_ += fmt::format("# HELP shoal_{0} {1}\n# TYPE shoal_{0} {2}\n", name, help, type);
  }
  void add(auto value) { text_ += fmt::format("shoal_{} {}\n", name_, value); }
  void add(std::string_view label, std::string_view of, auto value) {
    text_ += fmt::format("shoal_{}{{{}={}}} {}\n", name_, label, quoted(of), value);
  }

  void add_job_result(std::string_view service, std::string_view result, std::uint64_t count) {
    text_ += fmt::format("shoal_{}{{service={},result={}}} {}\n", name_, quoted(service), quoted(result), count);
  }

  // `label` is such as `kind="read"`, or empty.
  void add_histogram(std::string_view label, const Histogram& histogram) {
    const auto seconds = [](Duration duration) { return std::chrono::duration<double>{duration}.count(); };
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
      total += histogram.counts.at(i);
      const std::string bound =
          i < Histogram::bounds.size() ? fmt::format("{}", seconds(Histogram::bounds.at(i))) : "+Inf";
      text_ +=
          fmt::format("shoal_{}_bucket{{{}{}le=\"{}\"}} {}\n", name_, label, label.empty() ? "" : ",", bound, total);
    }
    const std::string labels = label.empty() ? "" : fmt::format("{{{}}}", label);
    text_ +=
        fmt::format("shoal_{0}_sum{1} {2}\nshoal_{0}_count{1} {3}\n", name_, labels, seconds(histogram.sum), total);
  }

  // One sample for each value of an enum, so that a state that nothing is in reads as 0.
  template <class E>
  void add_all(std::string_view label, std::map<E, std::size_t> counts) {
    int value = 0;
    for (const std::string_view name : names(E{})) add(label, name, counts[static_cast<E>(value++)]);
  }

  std::string take() { return std::move(text_); }

 private:
  static std::string quoted(std::string_view value) {
    std::string text = "\"";
    for (const char c : value) {
      if (c == '"' || c == '\\' || c == '\n') text += '\\';
      text += c == '\n' ? 'n' : c;
    }
    return text + '"';
  }

  std::string_view name_;
  std::string text_;
};

PathKind kind_of(const Path& path) {
  if (path.direct) return PathKind::direct;
  if (!path.encrypted) return PathKind::none;
  return path.encrypted->is_via_hub ? PathKind::relayed : PathKind::wireguard;
}

void add_paths(MetricsPage& page, const Topology& topology) {
  std::map<PathKind, std::size_t> counts;
  for (const auto& [id, path] : topology.paths) {
    const Peer* peer = find_in(topology.peers, id);
    if (peer != nullptr && !peer->is_relay_node) ++counts[kind_of(path)];
  }
  page.begin("paths", "Other nodes, by the best way that this one has to them.");
  page.add_all("kind", counts);
}

bool is_stuck(const Snapshot& snapshot, const Task& task, Timestamp now) {
  if (!occupies_node(task) || is_wanted(task.desired)) return false;
  const auto grace =
      snapshot.task_template_of(task).spec.container.stop_grace_period.value_or(default_stop_grace_period);
  return task.is_abandoned || !task.status.error.empty() || now - task.meta.updated_at - removal_timeout > grace;
}

void add_counts(MetricsPage& page, const Snapshot& snapshot, Timestamp now) {
  std::map<NodeState, std::size_t> nodes;
  for (const auto& [id, node] : snapshot.all<Node>()) ++nodes[node->status.state];
  page.begin("nodes", "Nodes, by state.");
  page.add_all("state", nodes);
  const auto is_unreachable = [](const auto& entry) {
    return entry.second->manager_address && !entry.second->is_reachable;
  };
  page.begin("unreachable_managers", "Managers that do not count towards the quorum.");
  page.add(std::ranges::count_if(snapshot.all<Node>(), is_unreachable));

  std::map<TaskState, std::size_t> tasks;
  std::size_t stuck = 0;
  for (const auto& [id, task] : snapshot.all<Task>()) {
    ++tasks[task->status.state];
    if (is_stuck(snapshot, *task, now)) ++stuck;
  }
  page.begin("tasks", "Tasks, by state, history included.");
  page.add_all("state", tasks);
  page.begin("stuck_removals", "Tasks that should have stopped, and are late or report an error.");
  page.add(stuck);
}

struct Convergence {
  bool is_reached = true;
  Duration took{};
};

Convergence convergence_of(const Snapshot& snapshot, const Service& service) {
  Convergence convergence;
  OutdatedCheck is_outdated{snapshot, service};
  const Meta& edit = service.meta;
  std::uint64_t running = 0;
  for (const auto& [id, task] : snapshot.tasks_of(service.id)) {
    if (is_live(*task)) {
      convergence.is_reached = convergence.is_reached && is_serving(*task) && !is_outdated(*task);
      ++running;
    }
    // A global service's task on a node that became ready after the edit was not caused by the edit.
    const Node* node = snapshot.find(task->node);
    const bool is_for_new_node = service.spec.mode.global && node != nullptr && node->state_since > edit.updated_at;
    const bool is_from_edit =
        task->created_revision >= edit.version &&
        (task->origin == TaskOrigin::update || (task->origin == TaskOrigin::vacancy && !is_for_new_node));
    if (is_from_edit && task->running_since)
      convergence.took = std::max(convergence.took, *task->running_since - edit.updated_at);
  }
  if (const auto& replicated = service.spec.mode.replicated; replicated && running != replicated->replicas)
    convergence.is_reached = false;
  return convergence;
}

void add_convergence(MetricsPage& page, const Snapshot& snapshot) {
  std::map<std::string, Convergence> services;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (holds_name(*service) && !is_job(service->spec.mode))
      services.emplace(service->spec.name, convergence_of(snapshot, *service));
  }
  page.begin("service_converged", "Whether all of a service's tasks run, with its current spec.");
  for (const auto& [name, convergence] : services) page.add("service", name, int{convergence.is_reached});
  page.begin("service_convergence_seconds", "From a converged service's last edit until the tasks that it made ran.");
  for (const auto& [name, convergence] : services) {
    if (convergence.is_reached) page.add("service", name, std::chrono::duration<double>{convergence.took}.count());
  }
}

std::uint64_t capacity_of(const Network& network) {
  std::uint64_t capacity = 0;
  for (const IpamRange& range : network.ranges) {
    const Cidr span = range.range.value_or(*range.subnet);
    const std::set<Ipv4> reserved = reserved_addresses(range);
    capacity += span.size() - static_cast<std::uint64_t>(std::ranges::count_if(
                                  reserved, [span](Ipv4 address) { return span.contains(address); }));
  }
  return capacity;
}

void add_pools(MetricsPage& page, const Snapshot& snapshot) {
  std::map<NetworkId, std::size_t> held;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    for (const VirtualIp& vip : service->virtual_ips) ++held[vip.network];
  }
  for (const auto& [id, lease] : snapshot.all<Lease>()) ++held[lease->network];
  std::vector<const Network*> overlays;
  for (const auto& [id, network] : snapshot.all<Network>()) {
    if (is_overlay(*network) && holds_name(*network)) overlays.push_back(network.get());
  }
  page.begin("network_addresses", "The addresses that a network can give out.");
  for (const Network* network : overlays) page.add("network", network->spec.name, capacity_of(*network));
  page.begin("network_addresses_used", "Those that tasks, virtual IPs and plain containers hold.");
  for (const Network* network : overlays)
    page.add("network", network->spec.name, held[network->id] + snapshot.tasks_in(network->id).size());

  const Cluster& cluster = snapshot.cluster();
  const std::uint64_t subnet_size = Cidr{{}, cluster.subnet_size}.size();
  page.begin("pool_subnets", "The subnets that an address pool can give to networks.");
  for (const Cidr pool : cluster.address_pools) page.add("pool", to_string(pool), pool.size() / subnet_size);
  page.begin("pool_subnets_used", "Those that networks have.");
  for (const Cidr pool : cluster.address_pools) {
    std::uint64_t used = 0;
    for (const Network* network : overlays) {
      for (const IpamRange& range : network->ranges) {
        if (pool.overlaps(*range.subnet))
          used += std::max<std::uint64_t>(1, std::min(range.subnet->size(), pool.size()) / subnet_size);
      }
    }
    page.add("pool", to_string(pool), used);
  }
}

// Each service has its samples from the start, because Prometheus sees no increase in a series' first sample.
void add_service_counters(MetricsPage& page, const Snapshot& snapshot, const Activity& activity) {
  std::vector<std::pair<const Service*, ServiceActivity>> services;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (holds_name(*service))
      services.emplace_back(service.get(),
                            activity.services.contains(id) ? activity.services.at(id) : ServiceActivity{});
  }
  page.begin("task_restarts_total", "Tasks that were made because the one before them ended.", "counter");
  for (const auto& [service, counts] : services) page.add("service", service->spec.name, counts.restarts);
  page.begin("service_rollbacks_total", "Rollbacks that began, whether automatic or asked for.", "counter");
  for (const auto& [service, counts] : services) page.add("service", service->spec.name, counts.rollbacks);
  page.begin("job_tasks_total", "Tasks of jobs that ended, by result.", "counter");
  for (const auto& [service, counts] : services) {
    if (!is_job(service->spec.mode)) continue;
    page.add_job_result(service->spec.name, "succeeded", counts.succeeded_job_tasks);
    page.add_job_result(service->spec.name, "failed", counts.failed_job_tasks);
  }
}

void add_manager_activity(MetricsPage& page, const Activity& activity) {
  page.begin("elections_total", "Times that a manager began to lead.", "counter");
  page.add(activity.elections);
  page.begin("commit_duration_seconds", "How long the store took over each commit, while this manager led.",
             "histogram");
  page.add_histogram("", activity.commits);
  page.begin("api_request_duration_seconds", "How long this manager took over swarm calls, other than streams.",
             "histogram");
  page.add_histogram(R"(kind="read")", activity.reads);
  page.add_histogram(R"(kind="write")", activity.writes);
  page.begin("api_refusals_total", "Requests that this manager refused for lack of rights.", "counter");
  page.add(activity.refusals);
}

void add_conntrack(MetricsPage& page, const ConntrackUsage& usage) {
  page.begin("conntrack_entries", "Connections that the kernel tracks, in the host's and in the router's namespace.");
  page.add("table", "host", usage.in_host);
  page.add("table", "router", usage.in_router);
  page.begin("fast_path_connections", "Connections that the fast path tracks, in place of the router's conntrack.");
  page.add(usage.in_fast_path);
  page.begin("conntrack_limit", "The most that each of those tables holds.");
  page.add(usage.limit);
}

}  // namespace

std::string render_metrics(const MetricsInput& input) {
  MetricsPage page;
  page.begin("build_info", "The release of this daemon.");
  page.add("version", input.version, 1);
  page.begin("local_state", "Where this node stands, as in `docker info`.");
  page.add_all<LocalState>("state", {{input.status.state, 1}});
  page.begin("local_warnings", "The warnings that `docker info` gives for this node.");
  page.add(input.status.warnings.size());
  if (input.topology != nullptr) add_paths(page, *input.topology);
  if (input.conntrack) add_conntrack(page, *input.conntrack);
  if (input.status.is_manager) add_manager_activity(page, input.activity);
  if (const Snapshot* snapshot = input.snapshot) {
    const Node* self = snapshot->find(input.status.node);
    page.begin("leader", "Whether this manager leads.");
    page.add(int{self != nullptr && self->leads});
    add_counts(page, *snapshot, input.now);
    add_convergence(page, *snapshot);
    add_pools(page, *snapshot);
    add_service_counters(page, *snapshot, input.activity);
  }
  return page.take();
}

}  // namespace shoal::api

#include "network/linux/flow_tracker.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "network/linux/kernel/conntrack.hpp"
#include "network/linux/kernel/namespace.hpp"
#include "network/linux/router/addressing.hpp"

namespace shoal::network {
namespace {

// Reading a table of this size takes some tens of milliseconds.
constexpr std::size_t large_table_size = 5'000;
constexpr Duration connections_answer_timeout = 1s;
constexpr Duration handshake_timeout = 200ms;  // With a task on this node.
constexpr Duration expiry_interval = 4s;

struct RouterFlows {
  std::vector<Flow> stale;
  std::set<Ipv4> busy_servers;
};

template <class Call>
std::invoke_result_t<Call> in_namespace(const std::string& path, Call call) {
  const auto opened = Namespace::open(path);
  if (!opened) return propagate(opened);
  return opened->enter(call);
}

Result<> for_each_router_flow(const FlowTable* fast_flows, const std::function<void(const Flow&)>& visit) {
  const auto listed = fast_flows != nullptr ? for_each_fast_flow(fast_flows->map(), visit) : Result<>{};
  return listed ? for_each_flow(visit) : listed;
}

// Without a topology, no flow is taken for stale.
Result<RouterFlows> find_router_flows(const FlowTable* fast_flows, const Topology* topology) {
  const Backends backends = topology != nullptr ? backends_of(*topology) : Backends{};
  RouterFlows found;
  const auto listed = for_each_router_flow(fast_flows, [&](const Flow& flow) {
    if (flow.is_open) found.busy_servers.insert(flow.server);
    if (topology != nullptr && is_stale_in_router(flow, backends)) found.stale.push_back(flow);
  });
  if (!listed) return propagate(listed);
  return found;
}

// Tasks may have become backends while the table was being read, so the flows are judged again by the newest topology.
Result<> delete_still_stale(const FlowTable* fast_flows, std::vector<Flow> flows, const Topology& newest) {
  const Backends backends = backends_of(newest);
  std::erase_if(flows, [&](const Flow& flow) { return !is_stale_in_router(flow, backends); });
  const auto fast = std::ranges::partition(flows, [](const Flow& flow) { return !flow.fast_path_id; });
  if (auto forgotten = fast.empty() ? Result<>{} : fast_flows->forget(fast); !forgotten) return forgotten;
  flows.erase(fast.begin(), fast.end());
  return delete_flows(flows);
}

Result<> delete_stale_host_flows(const UdpEntries& changed) {
  std::vector<Flow> stale;
  const auto listed = for_each_flow([&](const Flow& flow) {
    if (is_stale_in_host(flow, changed)) stale.push_back(flow);
  });
  return listed ? delete_flows(stale) : listed;
}

// The task's address and the alias's port, of each connection whose SYN has had no answer.
using Handshakes = std::set<std::pair<Ipv4, std::uint16_t>>;

Result<Handshakes> find_handshakes_of_public_clients(const FlowTable* fast_flows) {
  Handshakes found;
  const auto listed = for_each_router_flow(fast_flows, [&](const Flow& flow) {
    if (flow.is_open && !flow.has_seen_reply && flow.reply_destination == public_alias)
      found.emplace(flow.server, flow.reply_port);
  });
  if (!listed) return propagate(listed);
  return found;
}

Async<> assume_connections_later(io::Promise<bool> answer) {
  co_await io::sleep_for(connections_answer_timeout);
  answer.set(true);
}

}  // namespace

FlowTracker::FlowTracker(std::string namespace_path)
    : namespace_path_(std::move(namespace_path)), job_(serve_requests()), expiry_job_(expire_fast_flows()) {}

void FlowTracker::note_applied(const std::set<Port>& held, const std::map<Port, Publication>& published) {
  if (applied_ != topology_ && (!applied_ || backends_of(*topology_).may_leave_stale_flows(backends_of(*applied_))))
    is_router_sweep_due_ = true;
  applied_ = topology_;
  UdpEntries current;
  for (const auto& [entry, publication] : published) {
    if (entry.protocol != Protocol::udp || !held.contains(entry)) continue;
    current[published_port(entry, publication).number].push_back(
        {entry.number, publication.restriction.value_or(Restriction{}).access});
  }
  for (const auto& [port, entries] : current) {
    if (const auto earlier = udp_ports_.extract(port); !earlier || earlier.mapped() != entries)
      changed_udp_ports_.insert(port);
  }
  for (const auto& [port, entries] : std::exchange(udp_ports_, std::move(current))) changed_udp_ports_.insert(port);
  request_sweep();
}

void FlowTracker::note_applied(const TopologyDelta& delta, const PortChanges& changes) {
  if (backends_of(delta.after).may_leave_stale_flows(backends_of(delta.before))) is_router_sweep_due_ = true;
  applied_ = topology_;
  for (const Port port : changes.removed) {
    if (port.protocol == Protocol::udp && udp_ports_.erase(port.number) > 0) changed_udp_ports_.insert(port.number);
  }
  for (const Port port : changes.added) {
    if (port.protocol != Protocol::udp) continue;
    udp_ports_[port.number] = {{port.number}};
    changed_udp_ports_.insert(port.number);
  }
  request_sweep();
}

Async<> FlowTracker::until_swept() {
  const std::uint64_t awaited = sweeps_requested_;
  while (sweeps_finished_ < awaited && !is_table_large_) co_await progressed_.wait();
}

void FlowTracker::clear() {
  topology_ = applied_ = nullptr;
  fast_flows_ = nullptr;
  udp_ports_.clear();
  changed_udp_ports_.clear();
  is_router_sweep_due_ = false;
  outcome_ = {};
}

Async<bool> FlowTracker::has_connections(Endpoint endpoint) {
  const io::Future<bool> answer;
  Question question{.answer = answer.promise()};
  for (const Interface& interface : endpoint.interfaces) question.servers.push_back(interface.address.address);
  questions_.push_back(std::move(question));
  requested_.wake();
  const io::Job timeout{assume_connections_later(answer.promise())};
  const bool is_busy = co_await answer;
  co_return is_busy;
}

Async<std::set<Ipv4>> FlowTracker::find_tasks_that_drop_public_clients() {
  const auto find = [path = namespace_path_, fast_flows = fast_flows_] {
    return in_namespace(path, [&] { return find_handshakes_of_public_clients(fast_flows.get()); })
        .value_or(Handshakes{});
  };
  std::set<Ipv4> tasks;
  const Handshakes first = co_await worker_.run(find);
  if (first.empty()) co_return tasks;
  co_await io::sleep_for(handshake_timeout);
  const Handshakes second = co_await worker_.run(find);
  for (const auto& handshake : second) {
    if (first.contains(handshake)) tasks.insert(handshake.first);
  }
  co_return tasks;
}

void FlowTracker::request_sweep() {
  if (!is_router_sweep_due_ && changed_udp_ports_.empty()) return;
  ++sweeps_requested_;
  requested_.wake();
}

// A sweep that fails stays due, and the next call of `note_applied` requests it again.
Async<> FlowTracker::serve_requests() {
  while (true) {
    co_await requested_.wait();
    const std::uint64_t sweeps = sweeps_requested_;
    co_await note_table_sizes();
    const Result<> in_router = co_await read_router_table();
    const Result<> in_host = co_await sweep_host_table();
    if (topology_ && sweeps != sweeps_finished_) outcome_ = in_router ? in_host : in_router;
    sweeps_finished_ = sweeps;
    if (sweeps_finished_ == sweeps_requested_ && questions_.empty()) is_table_large_ = false;
    progressed_.notify_all();
  }
}

// A map that is not emptied only sends new connections through nftables.
Async<> FlowTracker::expire_fast_flows() {
  while (true) {
    co_await io::sleep_for(expiry_interval);
    const auto expire = [table = fast_flows_] { return table ? table->expire() : 0; };
    const Result<std::size_t> left = co_await worker_.run(expire);
    if (!left) log::warning("{}", left.error().message);
    fast_flow_count_ = left.value_or(0);
  }
}

std::optional<ConntrackUsage> FlowTracker::usage() const {
  const auto limit = read_flow_limit();
  if (!limit) return std::nullopt;
  return ConntrackUsage{count_flows().value_or(0), in_namespace(namespace_path_, count_flows).value_or(0), *limit,
                        fast_flow_count_};
}

Async<> FlowTracker::note_table_sizes() {
  const auto count = [path = namespace_path_, includes_host = !changed_udp_ports_.empty()] {
    return in_namespace(path, count_flows).value_or(0) + (includes_host ? count_flows().value_or(0) : 0);
  };
  const std::size_t size = co_await worker_.run(count);
  is_table_large_ = size + fast_flow_count_ >= large_table_size;
  progressed_.notify_all();
}

Async<Result<>> FlowTracker::read_router_table() {
  const std::vector<Question> questions = std::exchange(questions_, {});
  const bool sweeps = std::exchange(is_router_sweep_due_, false);
  if (!sweeps && questions.empty()) co_return Result<>{};
  const std::shared_ptr<const FlowTable> fast_flows = fast_flows_;
  const Ptr<Topology> judged_by = sweeps ? topology_ : nullptr;
  const auto find = [path = namespace_path_, fast_flows, judged_by] {
    return in_namespace(path, [&] { return find_router_flows(fast_flows.get(), judged_by.get()); });
  };
  Result<RouterFlows> found = co_await worker_.run(find);
  const bool has_no_router = failed_with(found, ErrorKind::not_found);
  const auto is_busy = [&](Ipv4 server) { return found ? found->busy_servers.contains(server) : !has_no_router; };
  for (const Question& question : questions) question.answer.set(std::ranges::any_of(question.servers, is_busy));
  if (!sweeps || !topology_) co_return Result<>{};

  Result<> outcome = found ? Result<>{} : propagate(found);
  if (found && !found->stale.empty()) {
    const auto remove = [path = namespace_path_, fast_flows, stale = share(std::move(found->stale)),
                         newest = topology_] {
      return in_namespace(path, [&] { return delete_still_stale(fast_flows.get(), *stale, *newest); });
    };
    outcome = co_await worker_.run(remove);
  }
  if (!outcome) is_router_sweep_due_ = true;
  co_return outcome;
}

Async<Result<>> FlowTracker::sweep_host_table() {
  if (changed_udp_ports_.empty()) co_return Result<>{};
  std::set<std::uint16_t> changed = std::exchange(changed_udp_ports_, {});
  UdpEntries entries;
  for (const std::uint16_t port : changed)
    entries[port] = udp_ports_.contains(port) ? udp_ports_.at(port) : std::vector<UdpEntry>{};
  const auto sweep = [entries] { return delete_stale_host_flows(entries); };
  const Result<> outcome = co_await worker_.run(sweep);
  if (!outcome) changed_udp_ports_.merge(changed);
  co_return outcome;
}

}  // namespace shoal::network

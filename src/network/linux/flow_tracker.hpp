// Reads the connections that conntrack and the fast path track: deletes the stale ones and the fast path's expired
// ones, and says whether a task still has open ones.
//
// Reading takes time in proportion to the table, which clients can make large. So it has a thread of its own, on which
// no change to routes or rules ever waits, and one reading serves every request that came before it began.
#pragma once

#include "io/async/job.hpp"
#include "io/async/sync.hpp"
#include "io/async/worker.hpp"
#include "model/conntrack_usage.hpp"
#include "network/linux/fast_path/flow_table.hpp"
#include "network/linux/router/topology_delta.hpp"

namespace shoal::network {

class FlowTracker {
 public:
  explicit FlowTracker(std::string namespace_path);

  // Null while the fast path is off.
  void use_fast_flows(std::shared_ptr<const FlowTable> table) { fast_flows_ = std::move(table); }
  // To be called before the kernel gets the topology, so that connections to its new backends never look stale.
  void expect_topology(Ptr<Topology> topology) { topology_ = std::move(topology); }
  // To be called once the kernel has that topology, and publishes those of its ports that are `held`.
  void note_applied(const std::set<Port>& held, const std::map<Port, Publication>& published);
  // The same, if the last call was for the topology that the delta starts from.
  void note_applied(const TopologyDelta& delta, const PortChanges& changes);
  // Waits until the connections that those calls made stale are deleted, unless the table is large.
  Async<> until_swept();
  // Forgets the topology and the ports.
  void clear();

  // Also true if the table cannot be read, or not within a second.
  Async<bool> has_connections(Endpoint endpoint);
  // The tasks that leave TCP connections from `public_alias` unanswered.
  Async<std::set<Ipv4>> find_tasks_that_drop_public_clients();
  // Reads only counters, so it takes no time.
  std::optional<ConntrackUsage> usage() const;
  // Whether the last attempt to delete stale connections succeeded.
  const Result<>& outcome() const { return outcome_; }

 private:
  struct Question {
    std::vector<Ipv4> servers;
    io::Promise<bool> answer;
  };

  void request_sweep();
  Async<> serve_requests();
  Async<> expire_fast_flows();
  Async<> note_table_sizes();
  Async<Result<>> read_router_table();
  Async<Result<>> sweep_host_table();

  const std::string namespace_path_;
  Ptr<Topology> topology_;
  Ptr<Topology> applied_;
  UdpEntries udp_ports_;
  std::shared_ptr<const FlowTable> fast_flows_;
  std::size_t fast_flow_count_ = 0;  // As of the last expiry.

  bool is_router_sweep_due_ = false;
  std::set<std::uint16_t> changed_udp_ports_;
  std::vector<Question> questions_;
  std::uint64_t sweeps_requested_ = 0;
  std::uint64_t sweeps_finished_ = 0;
  bool is_table_large_ = false;  // Known only while requests are being served.
  Result<> outcome_;

  io::WakeSignal requested_;
  io::Condition progressed_;
  io::Worker worker_;
  io::Job job_;
  io::Job expiry_job_;
};

}  // namespace shoal::network

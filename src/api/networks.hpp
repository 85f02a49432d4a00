// The cluster's networks as `/networks` shows and filters them, and the disguise of the engine networks behind them.
#pragma once

#include "api/filters.hpp"
#include "api/pattern.hpp"
#include "base/json.hpp"
#include "model/snapshot.hpp"
#include "model/topology.hpp"

namespace shoal::api {

// As a list shows it: without what is attached.
Json describe_network(const Network& network);

// The nodes that have a task on the network, as far as this node's view tells.
Json describe_peers(const Network& network, const Topology& topology);
// The `Services` of a verbose inspect, likewise.
Json describe_services(const Network& network, const Topology& topology);
// The `Status` of API 1.52: how full each subnet is.
Json describe_usage(const Network& network, const Snapshot& snapshot);

// Whether anything needs it. Ingress always counts as needed.
bool is_in_use(const Network& network, const Snapshot& snapshot);

// The filters of `GET /networks`, for the cluster's networks. The engine applies them to its own.
class NetworkFilter {
 public:
  [[nodiscard]] static Result<NetworkFilter> parse(std::string_view text);

  bool allows(const Network& network, bool in_use) const;
  bool allows_local_networks() const { return filters_.allows("scope", "local") || filters_.allows("scope", "global"); }
  // Whether this is how `docker stack` asks for a stack's networks.
  bool asks_for_a_stack() const;
  bool asks_about_use() const { return filters_.has("dangling"); }

 private:
  Filters filters_;
  std::vector<Pattern> names_;
  std::vector<Pattern> ids_;
};

// The filters of `POST /networks/prune`.
class PruneFilter {
 public:
  [[nodiscard]] static Result<PruneFilter> parse(std::string_view text, Timestamp now);

  bool allows(const Labels& labels, Timestamp created) const;

 private:
  Filters filters_;
  std::optional<Timestamp> until_;
};

// Puts the cluster's names and IDs in place of the backing networks' in a container, whether listed or inspected.
void disguise_container(Json& container);
// The same for one of the engine's events.
void disguise_event(Json& event);

// Lets each value of the `network` filter that means one of `networks` match the engine network behind it.
void add_backing_names(Filters& filters, const Table<Network>& networks);

}  // namespace shoal::api

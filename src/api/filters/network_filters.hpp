// Which networks a list shows, and which a prune takes.
#pragma once

#include "api/filters/filters.hpp"
#include "api/filters/pattern.hpp"
#include "model/state/snapshot.hpp"

namespace shoal::api {

bool has_attached_containers(const NetworkId& network, const Snapshot& snapshot);
// Whether a service or a container is attached to the network. The ingress network always counts as in use.
bool is_in_use(const Network& network, const Snapshot& snapshot);

// The filters of `GET /networks`, for the cluster's networks. The engine applies them to its own.
class NetworkFilter {
 public:
  [[nodiscard]] static Result<NetworkFilter> parse(std::string_view text);

  bool allows(const Network& network, bool in_use) const;
  bool allows_local_networks() const { return filters_.allows("scope", "local") || filters_.allows("scope", "global"); }
  // Whether this is how `docker stack` asks for a stack's networks.
  bool selects_stack() const;
  bool filters_by_use() const { return filters_.has("dangling"); }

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

}  // namespace shoal::api

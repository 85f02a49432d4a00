#include "plan/nodes/store_history.hpp"

#include <algorithm>

namespace shoal::plan {
namespace {

constexpr std::size_t max_listed_terms = 100;

}  // namespace

Batch begin_term(const Snapshot& snapshot, const Context& context) {
  Cluster cluster = snapshot.cluster();
  if (cluster.terms.size() >= max_listed_terms) cluster.terms.erase(cluster.terms.begin());
  cluster.terms.push_back({context.mint_id(), snapshot.revision()});
  Batch batch;
  batch.put(std::move(cluster));
  return batch;
}

bool has_lost_writes_of(const Snapshot& snapshot, const ViewVersion& seen) {
  const Cluster& cluster = snapshot.cluster();
  if (seen.cluster != cluster.id) return false;
  if (seen.epoch != cluster.epoch) return seen.epoch > cluster.epoch;
  if (seen.term.empty()) return false;
  if (seen.revision > snapshot.revision()) return true;
  const std::vector<LeaderTerm>& terms = cluster.terms;
  const auto term = std::ranges::find(terms, seen.term, &LeaderTerm::id);
  if (term == terms.end()) return !terms.empty() && seen.revision > terms.front().began_after;
  const auto next = std::next(term);
  return next != terms.end() && seen.revision > next->began_after;
}

Batch mark_rolled_back(const Snapshot& snapshot) {
  Cluster cluster = snapshot.cluster();
  Batch batch;
  if (!std::exchange(cluster.is_rolled_back, true)) batch.put(std::move(cluster));
  return batch;
}

}  // namespace shoal::plan

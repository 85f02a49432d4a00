#include "plan/scheduler/spreader.hpp"

#include <algorithm>

#include "model/validate/constraint.hpp"

namespace shoal::plan {

Spreader::Spreader(const std::optional<Placement>& placement) {
  if (!placement) return;
  for (const PlacementPreference& preference : placement->preferences) {
    if (preference.spread) descriptors_.push_back(preference.spread->descriptor);
  }
}

void Spreader::count_replicas(const Node& node, std::int64_t replicas) {
  for (Branch* branch : path_to(node)) branch->replicas += replicas;
}

void Spreader::offer(const Node& node, Candidate candidate) {
  const auto path = path_to(node);
  for (Branch* branch : path) {
    ++branch->offers;
    branch->system_rejected_at = std::min(branch->system_rejected_at, candidate.system_rejected_at);
  }
  offered_.emplace(node.id, path.back()->candidates.insert(std::move(candidate)).first);
}

std::optional<Candidate> Spreader::withdraw(const Node& node) {
  const auto entry = offered_.extract(node.id);
  if (!entry) return std::nullopt;
  const auto path = path_to(node);
  for (Branch* branch : path) --branch->offers;
  return std::move(path.back()->candidates.extract(entry.mapped()).value());
}

std::optional<NodeId> Spreader::best() const {
  if (root_.offers == 0) return std::nullopt;
  const auto rank = [](const auto& entry) {
    return std::tuple{entry.second->offers == 0, entry.second->system_rejected_at, entry.second->replicas};
  };
  const Branch* branch = &root_;
  while (branch->candidates.empty()) branch = std::ranges::min_element(branch->children, {}, rank)->second.get();
  return branch->candidates.begin()->node;
}

std::vector<Spreader::Branch*> Spreader::path_to(const Node& node) {
  std::vector<Branch*> path{&root_};
  for (const std::string_view descriptor : descriptors_) {
    auto& child = path.back()->children[label_at(node, descriptor).value_or("")];
    if (!child) child = std::make_unique<Branch>();
    path.push_back(child.get());
  }
  return path;
}

}  // namespace shoal::plan

#include "council/roll.hpp"

#include <algorithm>
#include <utility>

namespace shoal::council {
namespace {

bool is_dependable(const Colleague& colleague) {
  return colleague.place == Place::voter && colleague.shape == Shape::in_step;
}

std::optional<Step> step_for(const Colleague& colleague, const Roll& roll, const NodeId& leader) {
  using enum Step::Kind;
  switch (colleague.place) {
    case Place::learner: return Step{remove, colleague};  // An enrolment that ends leaves none.
    case Place::voter:
      // One that has lost its data has forgotten its votes too, and must come back as a new member.
      if (colleague.is_wanted && colleague.shape != Shape::empty) return std::nullopt;
      if (!can_spare(roll, colleague.node)) return std::nullopt;
      if (colleague.node != leader) return Step{remove, colleague};
      if (const Colleague* successor = successor_to(roll, leader)) return Step{hand_over, *successor};
      return std::nullopt;
    case Place::none:
      if (!colleague.is_wanted) return Step{release, colleague};
      if (colleague.shape == Shape::empty && !colleague.is_resting) return Step{enrol, colleague};
      return std::nullopt;
  }
  std::unreachable();
}

}  // namespace

bool can_spare(const Roll& roll, const NodeId& node) {
  int voters = 0;
  int dependable = 0;
  for (const Colleague& other : roll) {
    if (other.node == node && other.place != Place::voter) return true;
    if (other.node == node || other.place != Place::voter) continue;
    ++voters;
    if (is_dependable(other)) ++dependable;
  }
  return dependable > voters / 2;
}

const Colleague* successor_to(const Roll& roll, const NodeId& leader) {
  const auto found = std::ranges::find_if(
      roll, [&](const Colleague& other) { return other.node != leader && other.is_wanted && is_dependable(other); });
  return found != roll.end() ? &*found : nullptr;
}

// In the order of the kinds. etcd takes one learner at a time, so an enrolment comes last.
std::optional<Step> next_step(const Roll& roll, const NodeId& leader) {
  std::optional<Step> first;
  for (const Colleague& colleague : roll) {
    auto step = step_for(colleague, roll, leader);
    if (step && (!first || step->kind < first->kind)) first = std::move(step);
  }
  return first;
}

}  // namespace shoal::council

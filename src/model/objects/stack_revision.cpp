#include "model/objects/stack_revision.hpp"

#include "base/codec.hpp"

namespace shoal {

StackRevisionId stack_revision_id(std::string_view stack, std::uint64_t number) {
  return {fmt::format("{}@{:020}", stack, number)};
}

std::vector<const StackRevision*> revisions_of(const Table<StackRevision>& revisions, std::string_view stack) {
  std::vector<const StackRevision*> found;
  for (auto at = revisions.lower_bound(stack_revision_id(stack, 0));
       at != revisions.end() && at->second->stack == stack; ++at)
    found.push_back(at->second.get());
  return found;
}

Fields<StackState> StackState::fields() {
  return {field<&StackState::networks>("Networks"), field<&StackState::services>("Services"),
          field<&StackState::editions>("Editions")};
}

Fields<StackRevision> StackRevision::fields() {
  return {field<&StackRevision::id>("ID"),         field<&StackRevision::stack>("Stack"),
          field<&StackRevision::number>("Number"), field<&StackRevision::time>("Time"),
          field<&StackRevision::author>("Author"), field<&StackRevision::summary>("Summary"),
          field<&StackRevision::spec>("Spec")};
}

}  // namespace shoal

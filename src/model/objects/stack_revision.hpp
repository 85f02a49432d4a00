// A stack as one `shoal deploy` or `shoal rollback` left it.
#pragma once

#include "model/objects/network.hpp"
#include "model/objects/service.hpp"

namespace shoal {

inline constexpr std::size_t kept_stack_revisions = 10;

// It holds no registry login, and no content of a secret or config.
struct StackState {
  std::vector<NetworkSpec> networks;
  std::vector<ServiceSpec> services;  // They give their networks by name.
  Pins editions;                      // Of the stack's own secrets and configs that those services use.

  bool operator==(const StackState&) const = default;
  static Fields<StackState> fields();
};

struct StackRevision {
  StackRevisionId id;
  std::string stack;
  std::uint64_t number = 0;
  Timestamp time;  // Wall time, by the leader's clock.
  std::string author;
  std::string summary;
  StackState spec;

  bool operator==(const StackRevision&) const = default;
  static Fields<StackRevision> fields();
};

// The IDs of one stack's revisions are adjacent in a table, and in the order of their numbers.
StackRevisionId stack_revision_id(std::string_view stack, std::uint64_t number);

// Oldest first.
std::vector<const StackRevision*> revisions_of(const Table<StackRevision>& revisions, std::string_view stack);

}  // namespace shoal

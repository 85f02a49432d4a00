// What `shoal deploy`, `shoal history`, `shoal job run` and `shoal rebalance` are told.
#pragma once

#include "base/enum.hpp"
#include "model/objects/object.hpp"

namespace shoal {

enum class StackAction { keep, create, update, replace, remove };
constexpr auto names(StackAction /*action*/) { return std::array{"keep", "create", "update", "replace", "remove"}; }

// What a deploy does to one object. It holds no value that could be secret.
struct StackChange {
  std::string kind;  // "network", "secret", "config" or "service".
  std::string name;
  StackAction action = StackAction::keep;
  std::string effect;                // Such as "restarts 3 tasks".
  std::vector<std::string> details;  // One for each part of the spec that differs.

  static Fields<StackChange> fields();
};

struct StackPlan {
  std::vector<StackChange> changes;

  static Fields<StackPlan> fields();
};

struct ListedRevision {
  std::uint64_t number = 0;
  Timestamp time;
  std::string author;
  std::string summary;
  Labels images;  // By service.

  static Fields<ListedRevision> fields();
};

// `failing` has failed too, but its automatic rollback is still under way.
enum class RolloutState { under_way, done, failing, failed };
constexpr auto names(RolloutState /*state*/) { return std::array{"under-way", "done", "failing", "failed"}; }

// How far a service is from running as its spec asks, or a job from completing.
struct Rollout {
  std::string service;
  RolloutState state = RolloutState::under_way;
  std::string message;
  TaskId failed_task;  // The latest that failed, if the rollout has.

  static Fields<Rollout> fields();
};

struct SlotMove {
  std::uint64_t slot = 0;
  std::string from;  // Host names.
  std::string to;

  static Fields<SlotMove> fields();
};

struct RebalancePreview {
  std::string service;
  std::vector<SlotMove> moves;
  std::string obstacle;  // Why slots that should move cannot, or cannot yet.
  bool is_under_way = false;

  static Fields<RebalancePreview> fields();
};

}  // namespace shoal

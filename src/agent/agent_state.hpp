// What changes as an agent runs: its view, how far that view has been applied, and its engine's health.
// The Agent writes it. Task runners and the attachment manager only read it, and wait for it to change.
#pragma once

#include "agent/engine/engine_health.hpp"
#include "io/async/sync.hpp"
#include "model/view/view.hpp"

namespace shoal::agent {

struct AgentState {
  explicit AgentState(bool has_just_booted) : health(has_just_booted) {}

  // Waits until every connected node has applied the revision, but at most 2 s, since a node may never acknowledge.
  Async<> until_settled(Revision barrier_revision) const;

  Ptr<View> view;           // Null until the manager has sent one. Nothing is removed until then.
  Revision applied = 0;     // The last revision that this node's kernel has applied.
  Revision settled = 0;     // The last revision that every connected node has applied.
  std::string apply_error;  // Why `applied` is behind, if it is stuck.
  // Notified when the view or a revision above changes, and when a lease request makes progress.
  mutable io::Condition progressed;

  EngineHealth health;
};

}  // namespace shoal::agent

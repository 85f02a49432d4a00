#include "ha/leadership.hpp"

#include "model/state/lookup.hpp"
#include "plan/access/authorize.hpp"
#include "plan/commands/execute.hpp"
#include "plan/commands/rpc_error.hpp"

namespace shoal::ha {
namespace {

// A demotion that is still under way counts as a change, so that repeating the command waits for it to finish.
bool changes_role(const Snapshot& state, const UpdateNode& command) {
  const auto node = look_up_node(state, command.reference);
  if (!node) return false;
  return command.spec.role == NodeRole::manager ? !is_manager(**node) : is_manager(**node) || (*node)->manager_address;
}

bool sets_unlock_key(const Snapshot& state, const Command& command) {
  if (!std::holds_alternative<UpdateCluster>(command)) return false;
  const auto trial = plan::execute(state, command, manager::live_context(state));
  const Cluster* after = trial ? find_in(trial->batch.writes<Cluster>(), state.cluster().id) : nullptr;
  return after != nullptr && !after->unlock_key.empty() && after->unlock_key != state.cluster().unlock_key;
}

}  // namespace

Failure outcome_unknown() {
  return fail(
      ErrorKind::unavailable,
      "the leader was lost before it answered, so the change may or may not have been stored; check, and retry");
}

Leadership::Leadership(NodeId self, store::Store store, manager::Manager::Hooks hooks, Keyring keyring,
                       KeyMaker make_key)
    : self_(std::move(self)),
      keyring_(std::move(keyring)),
      make_key_(std::move(make_key)),
      replicate_(hooks.replicate),
      manager_(self_, std::move(store), std::move(hooks)),
      detached_calls_(outcome_unknown().error()) {}

void Leadership::start_reconciler(PeerTransport& peers, store::Etcd etcd) {
  reconciler_.emplace(self_, manager_, peers, std::move(etcd), keyring_);
}

Async<Result<std::optional<CommandResult>>> Leadership::run(Submission submission) {
  if (successor()) co_return std::nullopt;
  // A change of role or of the unlock key has effects before it is run.
  const Snapshot& draft = manager_.commit_loop().draft();
  if (const auto allowed = plan::authorize(submission, draft, manager::live_context(draft)); !allowed)
    co_return propagate(allowed);
  auto* update = std::get_if<UpdateNode>(&submission.command);
  if (update != nullptr && changes_role(manager_.commit_loop().draft(), *update)) {
    if (update->spec.role == NodeRole::manager) {
      const auto prepared = co_await prepare_promotion(*update);
      if (!prepared) co_return propagate(prepared);
    }
    if (reconciler_) {
      auto changed = co_await reconciler_->change_role(*update, submission.actor);
      co_return changed;
    }
  }
  const bool needs_new_key = sets_unlock_key(manager_.commit_loop().draft(), submission.command);
  auto submitting =
      needs_new_key ? submit_under_new_key(std::move(submission)) : manager_.submit(std::move(submission));
  auto result = co_await submitting;
  if (!result) co_return propagate(result);
  co_return std::move(*result);
}

Async<Result<>> Leadership::choose_successor() {
  if (!reconciler_) co_return {};
  auto resigned = co_await reconciler_->resign();
  co_return resigned;
}

// The new unlock key is never sealed with the old store key, or an earlier node.json would reveal it.
Async<Result<CommandResult>> Leadership::submit_under_new_key(Submission submission) {
  const auto key = co_await make_key_();
  if (!key) co_return propagate(key, "cannot replace the store's key, so nothing was changed");
  auto submitting = manager_.commit_loop().submit(std::move(submission), cipher_for(*key));
  auto result = co_await submitting;
  if (result) keyring_.use(*key);
  co_return result;
}

// Makes every check before it moves the store to etcd, so that a refused promotion changes nothing.
Async<Result<>> Leadership::prepare_promotion(UpdateNode& command) {
  const auto trial =
      plan::execute(manager_.commit_loop().draft(), command, manager::live_context(manager_.commit_loop().draft()));
  if (!trial) co_return propagate(trial);
  const NodeId node{trial->receipt.id};
  const auto address = co_await manager_.check_promotion(node);
  if (!address)
    co_return plan::refuse_for_now("node {} cannot be a manager: {}", command.reference, address.error().message);
  command.manager_address = *address;
  const auto replicated = co_await replicate_();
  if (!replicated) co_return plan::refuse_for_now("{}", replicated.error().message);
  co_return {};
}

}  // namespace shoal::ha

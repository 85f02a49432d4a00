#include "council/term.hpp"

#include "model/lookup.hpp"
#include "plan/execute.hpp"
#include "plan/refusal.hpp"

namespace shoal::council {
namespace {

// A demotion that is under way counts, so that nobody takes it for done.
bool changes_role(const Snapshot& state, const UpdateNode& command) {
  const auto node = look_up_node(state, command.reference);
  if (!node) return false;
  return command.spec.role == NodeRole::manager ? !is_manager(**node) : is_manager(**node) || (*node)->manager_address;
}

}  // namespace

Failure outcome_unknown() {
  return fail(
      ErrorKind::unavailable,
      "the leader was lost before it answered, so the change may or may not have been stored; check, and retry");
}

Term::Term(NodeId self, store::Store store, manager::Manager::Hooks hooks)
    : self_(std::move(self)),
      replicate_(hooks.replicate),
      manager_(self_, std::move(store), std::move(hooks)),
      errands_(outcome_unknown().error()) {}

void Term::appoint_steward(Peers& peers, store::Etcd etcd, Bytes store_key) {
  steward_.emplace(self_, manager_, peers, std::move(etcd), std::move(store_key));
}

Async<Result<std::optional<Receipt>>> Term::run(Command command) {
  if (successor()) co_return std::nullopt;
  auto* update = std::get_if<UpdateNode>(&command);
  if (update != nullptr && changes_role(manager_.control().draft(), *update)) {
    if (update->spec.role == NodeRole::manager) {
      const auto prepared = co_await prepare_promotion(*update);
      if (!prepared) co_return pass_on(prepared);
    }
    if (steward_) {
      auto changed = co_await steward_->change_role(*update);
      co_return changed;
    }
  }
  auto receipt = co_await manager_.submit(std::move(command));
  if (!receipt) co_return pass_on(receipt);
  co_return std::move(*receipt);
}

// All that can be refused is refused before the store moves.
Async<Result<>> Term::prepare_promotion(UpdateNode& command) {
  const auto trial = plan::execute(manager_.control().draft(), command, manager::live_context());
  if (!trial) co_return pass_on(trial);
  const NodeId node{trial->receipt.id};
  const auto address = co_await manager_.canvass(node);
  if (!address)
    co_return plan::refuse_for_now("node {} cannot be a manager: {}", command.reference, address.error().message);
  command.manager_address = *address;
  const auto replicated = co_await replicate_();
  if (!replicated) co_return plan::refuse_for_now("{}", replicated.error().message);
  co_return {};
}

}  // namespace shoal::council

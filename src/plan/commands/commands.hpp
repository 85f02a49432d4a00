// The handler of each command. `execute` is their only caller.
#pragma once

#include <algorithm>

#include "base/text.hpp"
#include "plan/commands/execute.hpp"
#include "plan/decision.hpp"

namespace shoal::plan {

[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const CreateService& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const UpdateService& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const RemoveService& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const CreateNetwork& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const RemoveNetwork& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const CreateBlob& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const UpdateBlob& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const RemoveBlob& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const RollBackBlob& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const UpdateNode& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const RemoveNode& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const UpdateCluster& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const ChangeSettings& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const ReleaseVolumes& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const BeginVolumeMove& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const AdvanceVolumeMove& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const CreateGrant& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const RevokeGrant& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const RunJob& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const Rebalance& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const DeployStack& command, const Context& context);
[[nodiscard]] Result<Edit> run(const Snapshot& snapshot, const RollBackStack& command, const Context& context);

template <class T>
Edit store_object(T object, const Snapshot& snapshot, const Context& context) {
  Edit edit{.receipt = {.id = to_string(object.id)}};
  put_edited(edit.batch, std::move(object), snapshot, context);
  return edit;
}

template <class T>
Edit erase_object(const Id<T>& id) {
  Edit edit{.receipt = {.id = to_string(id)}};
  edit.batch.erase(id);
  return edit;
}

}  // namespace shoal::plan

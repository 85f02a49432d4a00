#include "model/lookup.hpp"
#include "model/validate.hpp"
#include "plan/commands.hpp"
#include "plan/refusal.hpp"

namespace shoal::plan {
namespace {

std::vector<std::string_view> services_using(const Snapshot& snapshot, const BlobId& blob) {
  std::vector<std::string_view> users;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    const auto references = blob_references(service->spec.task.container);
    if (std::ranges::find(references, blob, &BlobReference::id) != references.end())
      users.push_back(service->spec.name);
  }
  std::ranges::sort(users);
  return users;
}

}  // namespace

Result<Edit> run(const Snapshot& snapshot, const CreateBlob& command, const Context& context) {
  if (const auto valid = validate(command.spec, command.kind); !valid) return as_rpc(valid.error());
  for (const auto& [id, other] : snapshot.all<Blob>()) {
    if (other->kind != command.kind || !equal_ignoring_case(other->spec.name, command.spec.name)) continue;
    return refuse(ErrorKind::conflict, "{} {} already exists; remove it, or choose another name", command.kind,
                  command.spec.name);
  }
  return storing(Blob{{context.mint_id()}, new_meta(snapshot, context), command.kind, command.spec}, snapshot, context);
}

Result<Edit> run(const Snapshot& snapshot, const UpdateBlob& command, const Context& context) {
  const auto found = look_up_blob(snapshot, command.kind, command.reference);
  if (!found) return pass_on(found);
  Blob blob = **found;
  const BlobSpec& spec = command.spec;
  if (spec.name != blob.spec.name || (!spec.data.empty() && spec.data != blob.spec.data)) {
    return refuse(ErrorKind::invalid, "only updates to Labels are allowed; give new data a {} with a new name",
                  command.kind);
  }
  if (command.version != blob.meta.version) return out_of_sequence();
  blob.spec.labels = spec.labels;
  return storing(std::move(blob), snapshot, context);
}

Result<Edit> run(const Snapshot& snapshot, const RemoveBlob& command, const Context& /*context*/) {
  const auto found = look_up_blob(snapshot, command.kind, command.reference);
  if (!found) return pass_on(found);
  const Blob& blob = **found;
  const auto users = services_using(snapshot, blob.id);
  if (users.empty()) return erasing(blob.id);
  return refuse(
      ErrorKind::invalid,
      "{0} '{1}' is in use by the following service{2}: {3}; run `docker service update --{0}-rm {1} {4}` first",
      blob.kind, blob.spec.name, users.size() > 1 ? "s" : "", join(users, ", "), users.front());
}

}  // namespace shoal::plan

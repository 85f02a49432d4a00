#include "model/state/blob_history.hpp"
#include "model/state/lookup.hpp"
#include "model/validate/validate.hpp"
#include "plan/commands/apply_spec.hpp"
#include "plan/commands/commands.hpp"
#include "plan/commands/rpc_error.hpp"
#include "plan/replace/gc.hpp"
#include "plan/replace/generations.hpp"

namespace shoal::plan {
namespace {

std::vector<std::string> services_using(const Snapshot& snapshot, const BlobId& blob) {
  std::vector<std::string> users;
  for (const auto& [id, service] : snapshot.all<Service>()) {
    if (!is_deleted(*service) && refers_to(service->spec.task, blob)) users.push_back(shown_name(*service));
  }
  std::ranges::sort(users);
  return users;
}

bool have_same_content(const BlobSpec& one, const BlobSpec& other) {
  return one.data == other.data && one.templating.value_or(Driver{}) == other.templating.value_or(Driver{});
}

// Archives the blob's current content, and gives it that of `spec`. Content that it has had before gets its earlier
// edition number back, so that the services which still pin that edition are not restarted.
void start_edition(Batch& batch, Blob& blob, const BlobSpec& spec, const Snapshot& snapshot) {
  Blob archived = blob;
  archived.id = archive_id(blob.id, blob.edition);
  archived.edition_of = blob.id;
  archived.replacement = {.is_deleted = true};
  batch.put(std::move(archived));

  blob.edition = next_revision(snapshot);
  for (const Blob* earlier : earlier_editions(snapshot, blob.id)) {
    if (!have_same_content(earlier->spec, spec)) continue;
    blob.edition = earlier->edition;
    batch.erase(earlier->id);
  }
  blob.spec.data = spec.data;
  blob.spec.templating = spec.templating;
}

Result<const Blob*> edition_to_restore(const Snapshot& snapshot, const Blob& blob, std::optional<Revision> wanted) {
  if (wanted == blob.edition)
    return fail(ErrorKind::invalid, "{} {} is at edition {} already", blob.kind, shown_name(blob), blob.edition);
  for (const Blob* earlier : earlier_editions(snapshot, blob.id)) {
    if (!wanted || earlier->edition == *wanted) return earlier;
  }
  return fail(ErrorKind::invalid, "{0} {1} has no {2}; `shoal {0} history {1}` lists what is kept", blob.kind,
              shown_name(blob), wanted ? fmt::format("edition {}", *wanted) : "earlier content");
}

// A predecessor cannot be updated, and a job is not run again unasked.
void roll_back_users(Edit& edit, const Blob& blob, Revision edition, const Snapshot& snapshot, const Context& context) {
  for (const Service* user : services_pinning(snapshot, blob.id, blob.edition)) {
    if (is_replaced(*user)) continue;
    Service service = adopt_edition(*user, blob.id, edition);
    const bool rolls = !is_job(service.spec.mode);
    if (rolls) {
      service.update_status =
          UpdateStatus{UpdateState::rollback_started, context.now, std::nullopt,
                       fmt::format("manually requested rollback of {} {}", blob.kind, blob.spec.name)};
    }
    edit.receipt.warnings.push_back(fmt::format("service {} {}", service.spec.name,
                                                rolls ? "is rolling back to it" : "gets it for its next tasks"));
    put_edited(edit.batch, std::move(service), snapshot, context);
  }
}

}  // namespace

Result<Edit> run(const Snapshot& snapshot, const CreateBlob& command, const Context& context) {
  if (const auto valid = validate(command.spec, command.kind); !valid) return as_rpc(valid.error());
  const Blob blob{{context.mint_id()}, new_meta(snapshot, context), command.kind, command.spec};
  const Blob* holder = find_name_conflict(snapshot, blob);
  if (holder != nullptr && !may_replace(command.replaces, blob.spec, *holder)) {
    return refuse(ErrorKind::conflict, "{} {} already exists; {}", command.kind, command.spec.name, how_to_replace);
  }
  Edit edit = store_object(blob, snapshot, context);
  if (holder != nullptr) mark_replaced(edit.batch, *holder, holder->spec == blob.spec, snapshot);
  return edit;
}

Result<Edit> run(const Snapshot& snapshot, const UpdateBlob& command, const Context& context) {
  const auto found = look_up_blob(snapshot, command.kind, command.reference);
  if (!found) return propagate(found);
  Blob blob = **found;
  BlobSpec spec = command.spec;
  if (spec.name != shown_name(blob)) {
    return refuse(ErrorKind::invalid, "only updates to Labels are allowed, and to Data; a {} cannot be renamed",
                  command.kind);
  }
  if (command.version != blob.meta.version) return out_of_sequence();
  spec.name = blob.spec.name;
  // Nobody can read a secret's data, so a client that edits its labels sends none.
  const bool has_new_content = !spec.data.empty() && !have_same_content(spec, blob.spec);
  if (const std::string stack = stack_of(spec.labels);
      has_new_content && !stack.empty() && stack != stack_of(blob.spec.labels)) {
    return refuse(ErrorKind::conflict,
                  "{} {} does not belong to stack {}, and has other content; give it another name, or make it external",
                  command.kind, blob.spec.name, stack);
  }
  if (spec.data.empty()) spec.data = blob.spec.data;
  if (const auto valid = validate(spec, blob.kind); !valid) return as_rpc(valid.error());

  Batch archive;
  if (has_new_content) start_edition(archive, blob, spec, snapshot);
  blob.spec.labels = spec.labels;
  Edit edit = store_object(std::move(blob), snapshot, context);
  edit.batch.merge(archive);
  return edit;
}

Result<Edit> run(const Snapshot& snapshot, const RemoveBlob& command, const Context& /*context*/) {
  const auto found = look_up_blob(snapshot, command.kind, command.reference);
  if (!found) return propagate(found);
  const Blob& blob = **found;
  const auto users = services_using(snapshot, blob.id);
  if (users.empty()) {
    Edit edit = erase_object(blob.id);
    if (is_needed(snapshot, blob)) keep_as_deleted(edit.batch, blob);
    give_name_back(edit.batch, blob, snapshot);
    return edit;
  }
  return refuse(
      ErrorKind::invalid,
      "{0} '{1}' is in use by the following service{2}: {3}; run `docker service update --{0}-rm {1} {4}` first",
      blob.kind, blob.spec.name, users.size() > 1 ? "s" : "", join(users, ", "), users.front());
}

Result<Edit> run(const Snapshot& snapshot, const RollBackBlob& command, const Context& context) {
  const auto found = look_up_blob(snapshot, command.kind, command.reference);
  if (!found) return propagate(found);
  const auto earlier = edition_to_restore(snapshot, **found, command.edition);
  if (!earlier) return propagate(earlier);

  Blob blob = **found;
  Batch archive;
  start_edition(archive, blob, (*earlier)->spec, snapshot);
  Edit edit = store_object(blob, snapshot, context);
  edit.batch.merge(archive);
  edit.receipt.warnings = {fmt::format("{} {} is back at edition {}", blob.kind, shown_name(blob), blob.edition)};
  roll_back_users(edit, **found, blob.edition, snapshot, context);
  return edit;
}

}  // namespace shoal::plan

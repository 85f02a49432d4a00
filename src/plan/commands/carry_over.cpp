#include "plan/commands/carry_over.hpp"

#include "model/state/outdated.hpp"
#include "plan/replace/gc.hpp"

namespace shoal::plan {
namespace {

// Only an unfinished update is carried over. A client that polls the status after scaling would take an earlier
// finished one for the outcome of its own request.
bool has_unfinished_update(const Service& service) {
  return service.update_status && service.update_status->state != UpdateState::completed &&
         service.update_status->state != UpdateState::rollback_completed;
}

// A rollback then still undoes that update, and not just the scaling.
void keep_unfinished_update(Service& scaled, const Service& old) {
  scaled.update_status = old.update_status;
  scaled.update_tally = old.update_tally;
  if (scaled.update_tally.began == 0) scaled.update_tally.began = old.meta.version;
  scaled.previous_spec = old.previous_spec;
  scaled.previous_registry_auth = old.previous_registry_auth;
  scaled.previous_pins = old.previous_pins;
}

}  // namespace

bool is_scaling(ServiceSpec after, const ServiceSpec& before) {
  if (after.mode == before.mode) return false;
  after.mode = before.mode;
  return is_same_spec(std::move(after), before);
}

void carry_over(Service& updated, const Service& old) {
  if (has_same_template(updated.spec, old.spec)) {
    updated.pins = old.pins;
    updated.has_restored_spec = old.has_restored_spec;
  }
  if (!is_scaling(updated.spec, old.spec)) return;
  updated.rollback_cause = old.rollback_cause;
  if (has_unfinished_update(old)) keep_unfinished_update(updated, old);
}

std::vector<std::string> content_warnings(const Snapshot& snapshot, const Service& updated, const Service& old) {
  std::vector<std::string> warnings;
  std::set<BlobId> seen;
  for (const BlobReference* reference : blob_references(updated.spec.task.container)) {
    if (!refers_to(old.spec.task, reference->id) || !seen.insert(reference->id).second) continue;
    const Blob& blob = *snapshot.find(reference->id);
    const Revision before = pinned_edition(old.pins, blob.id);
    const Revision after = pinned_edition(updated.pins, blob.id);
    if (after != before) {
      warnings.push_back(fmt::format(
          "warning: the content of {0} {1} has changed, and service {2} gets the new content; to undo that, run "
          "`shoal {0} rollback {1} --to {3}`",
          blob.kind, shown_name(blob), updated.spec.name, before));
    } else if (after != blob.edition && !is_scaling(updated.spec, old.spec)) {
      warnings.push_back(fmt::format(
          "warning: service {2} keeps earlier content of {0} {1}; to give it the current content, deploy its stack or "
          "run `docker service update --force {2}`",
          blob.kind, shown_name(blob), updated.spec.name));
    }
  }
  return warnings;
}

}  // namespace shoal::plan

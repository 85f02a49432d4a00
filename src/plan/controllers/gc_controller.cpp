#include "plan/controllers/controllers.hpp"
#include "plan/replace/gc.hpp"

namespace shoal::plan {
namespace {

class GcController final : public Controller {
 public:
  std::string_view name() const override { return "garbage collector"; }

  void notice(const Snapshot& /*snapshot*/, const Notification& notification) override {
    track(notification.diff.of<Network>(), tombstones_.networks);
    track(notification.diff.of<Blob>(), tombstones_.blobs);
    if (notification.wakes_waiting_work) trigger_.is_dirty = true;
  }

  Batch step(const Snapshot& snapshot, const Context& context) override {
    if (!trigger_.fires(context.now)) return {};
    return erase_unneeded(snapshot, tombstones_);
  }

 private:
  template <class T>
  void track(const Changes<T>& changes, std::set<Id<T>>& deleted) {
    for (const Change<T>& change : changes) {
      set_membership(deleted, change.latest().id, change.after && is_deleted(*change.after));
      trigger_.is_dirty = true;
    }
  }

  Trigger trigger_;
  Tombstones tombstones_;
};

}  // namespace

std::unique_ptr<Controller> make_gc_controller() { return std::make_unique<GcController>(); }

}  // namespace shoal::plan

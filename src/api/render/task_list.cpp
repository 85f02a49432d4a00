#include "api/render/task_list.hpp"

#include <unordered_set>

#include "api/render/objects.hpp"

namespace shoal::api {
namespace {

constexpr std::size_t max_task_cache_size = std::size_t{4} << 20;

template <class T>
void share_with(Batch& batch, const Snapshot& snapshot, const Id<T>& id) {
  const auto found = snapshot.all<T>().find(id);
  if (found != snapshot.all<T>().end()) batch.put_shared(found->second);
}

// The cluster, and the templates, services and networks that the tasks refer to.
Batch objects_used_by(const std::vector<Ptr<Task>>& tasks, const Snapshot& snapshot) {
  Batch used;
  for (const auto& [id, cluster] : snapshot.all<Cluster>()) used.put_shared(cluster);
  std::unordered_set<std::string_view> templates;
  std::unordered_set<std::string_view> networks;
  const auto share_network = [&](const NetworkId& id) {
    if (networks.insert(id.text.view()).second) share_with(used, snapshot, id);
  };
  for (const Ptr<Task>& task : tasks) {
    for (const Interface& interface : task->interfaces) share_network(interface.network);
    if (!templates.insert(task->task_template.text.view()).second) continue;
    share_with(used, snapshot, task->task_template);
    share_with(used, snapshot, task->service);
    for (const NetworkAttachment& attachment : snapshot.task_template_of(*task).spec.networks) {
      share_network(attachment.target);
    }
  }
  return used;
}

// TaskRenderer caches the text of every template that it meets. This starts a new one when that cache is too large.
class BoundedTaskRenderer {
 public:
  BoundedTaskRenderer(const Batch& used, bool shows_values) : shows_values_(shows_values) { used_.apply(used); }
  BoundedTaskRenderer(const BoundedTaskRenderer&) = delete;
  BoundedTaskRenderer& operator=(const BoundedTaskRenderer&) = delete;

  // The task must outlive this object.
  void render(JsonWriter& out, const Task& task) {
    const std::string_view task_template = task.task_template.text.view();
    if (cached_.contains(task_template)) return renderer_->render(out, task);
    if (!renderer_ || cached_size_ > max_task_cache_size) {
      renderer_.emplace(used_, shows_values_);
      cached_.clear();
      cached_size_ = 0;
    }
    const std::size_t start = out.size();
    renderer_->render(out, task);
    cached_.insert(task_template);
    cached_size_ += out.size() - start;
  }

 private:
  bool shows_values_;
  Snapshot used_;
  std::optional<TaskRenderer> renderer_;
  std::unordered_set<std::string_view> cached_;
  std::size_t cached_size_ = 0;
};

}  // namespace

JsonList render_task_list(const Snapshot& snapshot, std::vector<Ptr<Task>> tasks, bool shows_values) {
  const auto renderer = std::make_shared<BoundedTaskRenderer>(objects_used_by(tasks, snapshot), shows_values);
  const auto render = [renderer](JsonWriter& out, const Ptr<Task>& task) { renderer->render(out, *task); };
  return {std::move(tasks), render, max_task_cache_size};
}

}  // namespace shoal::api

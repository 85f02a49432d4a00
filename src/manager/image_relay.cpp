#include "manager/image_relay.hpp"

#include <algorithm>

#include "model/validate/labels.hpp"

namespace shoal::manager {
namespace {

// An image may hold secrets, so a worker gets only those of its own tasks.
bool may_have_image(const Snapshot& snapshot, const NodeId& node, const std::string& image) {
  const auto needs_it = [&](const auto& entry) {
    const TaskTemplate& task_template = snapshot.task_template_of(*entry.second);
    return occupies_node(*entry.second) && local_image_of(task_template.service_labels, task_template.spec) == image;
  };
  return is_image_id(image) &&
         (is_manager(*snapshot.find(node)) || std::ranges::any_of(snapshot.tasks_on(node), needs_it));
}

// The leader comes first, since its image crosses the network only once.
std::vector<NodeId> image_sources(const Snapshot& snapshot, const NodeId& requester) {
  std::vector<NodeId> managers;
  for (const auto& [id, node] : snapshot.all<Node>()) {
    if (is_manager(*node) && id != requester) managers.insert(node->leads ? managers.begin() : managers.end(), id);
  }
  return managers;
}

Async<Result<io::StreamPtr>> open_image(Dispatcher& dispatcher, std::vector<NodeId> sources, std::string image) {
  Result<io::StreamPtr> outcome =
      fail(ErrorKind::not_found, "no manager has the image {}; build or load it on a manager, and deploy again", image);
  for (const NodeId& source : sources) {
    auto opening = dispatcher.open_stream(source, protocol::SendImage{.image = image});
    auto archive = co_await opening;
    if (archive) co_return archive;
    if (archive.error().kind != ErrorKind::not_found)
      outcome =
          fail(ErrorKind::unavailable, "waiting for a manager that may have the image: {}", archive.error().message);
  }
  co_return outcome;
}

}  // namespace

Async<> relay_image(const CommitLoop& commit_loop, Dispatcher& dispatcher, protocol::Caller caller, std::string image) {
  const NodeId& node = caller.principal->node;
  Result<io::StreamPtr> archive = fail(ErrorKind::forbidden, "this node has no task that needs that image");
  if (may_have_image(commit_loop.durable(), node, image))
    archive = co_await open_image(dispatcher, image_sources(commit_loop.durable(), node), image);
  const protocol::Reply reply = protocol::reply_with(std::move(archive));
  const auto sent = co_await caller.channel.send(reply.message);
  if (sent && reply.stream) co_await io::splice(*reply.stream, caller.channel.stream());
}

}  // namespace shoal::manager

#include "app/deploy/image_pins.hpp"

#include "app/cli/daemon_client.hpp"
#include "io/http/url.hpp"
#include "model/labels/label_text.hpp"
#include "model/validate/labels.hpp"

namespace shoal::app {
namespace {

// The docker CLI keeps the image there as the file names it.
constexpr std::string_view stack_image_label = "com.docker.stack.image";

// An engine with containerd's image store gives a digest to every image, so there only its record of pulls can tell.
bool came_from_registry(const Json& image) {
  return !(image["Descriptor"].is_null() ? image["RepoDigests"] : image["Identity"]["Pull"]).items().empty();
}

void pin_image(ServiceSpec& spec, std::string id, std::vector<Platform> platforms) {
  spec.labels[std::string{image_label}] = "local";
  spec.task.container.image = std::move(id);
  if (!spec.task.placement) spec.task.placement.emplace();
  spec.task.placement->platforms = std::move(platforms);
}

// Null if the daemon has no such object.
Async<Result<Json>> inspect_if_present(DaemonAddress daemon, std::string path) {
  const auto object = co_await fetch_from_daemon<Json>(std::move(daemon), std::move(path));
  const bool is_missing = failed_with(object, ErrorKind::not_found) || failed_with(object, ErrorKind::forbidden);
  co_return is_missing ? Json{} : object;
}

// Another manager may have deployed that name, and this one then has the image only under its ID.
Async<Result<bool>> keep_current_pin(DaemonAddress daemon, ServiceSpec& spec) {
  const auto service = co_await inspect_if_present(std::move(daemon), "/services/" + io::escape(spec.name));
  const auto current = service ? from_json<ServiceSpec>((*service)["Spec"]) : propagate(service);
  if (!current) co_return propagate(current);
  const std::string id = local_image_of(current->labels, current->task);
  if (id.empty() || label_text(current->labels, stack_image_label) != label_text(spec.labels, stack_image_label))
    co_return false;
  pin_image(spec, id, current->task.placement.value_or(Placement{}).platforms);
  co_return true;
}

}  // namespace

Async<Result<std::set<std::string>>> pin_local_images(DaemonAddress daemon, DeployStack& deploy,
                                                      const StackFile& file) {
  std::set<std::string> unpinned;
  for (ServiceSpec& spec : deploy.services) {
    const std::string name{label_text(spec.labels, stack_image_label)};
    const bool must_be_local = file.local_images.contains(name);
    if (!must_be_local && spec.task.container.image.contains('@')) continue;
    if (!must_be_local && file.pulled_images.contains(name)) {
      unpinned.insert(name);
      continue;
    }
    const auto image = co_await inspect_if_present(daemon, fmt::format("/images/{}/json", io::escape(name)));
    if (!image) co_return propagate(image);
    if (!image->is_null() && (must_be_local || !came_from_registry(*image))) {
      pin_image(spec, (*image)["Id"].string(), {{(*image)["Architecture"].string(), (*image)["Os"].string()}});
      continue;
    }
    const auto is_kept = co_await keep_current_pin(daemon, spec);
    if (!is_kept) co_return propagate(is_kept);
    if (*is_kept) {
      fmt::print(stderr, "warning: no registry resolves {}, and this manager has not built it, so {} keeps its image\n",
                 name, spec.name);
    } else if (must_be_local) {
      co_return fail(ErrorKind::not_found, "the manager does not have the image {}; build or load it there", name);
    } else {
      unpinned.insert(name);
    }
  }
  co_return unpinned;
}

}  // namespace shoal::app

#include "model/validate/spec_sizes.hpp"

#include "base/text.hpp"
#include "model/template/template.hpp"

namespace shoal {
namespace {

constexpr std::size_t max_copied_text_size = 1024;
constexpr std::size_t max_mount_sources_size = std::size_t{256} << 10;

Result<> check_copied_text(std::string_view text, std::string_view what) {
  if (text.size() <= max_copied_text_size) return {};
  return fail(ErrorKind::invalid, "{} can have at most {} bytes, not {}; shorten it", what, max_copied_text_size,
              text.size());
}

// The sources are stored for each slot, both as written and expanded, and that record must stay small enough to store.
Result<> check_mount_sources(const std::vector<Mount>& mounts) {
  std::size_t size = 0;
  for (const Mount& mount : mounts) size += mount.source.size() + (mount.source.contains("{{") ? 1024 : 0);
  if (size <= max_mount_sources_size) return {};
  return fail(ErrorKind::invalid,
              "the sources of a service's mounts can take at most {} KiB in all, with 1 KiB for each template; mount "
              "fewer, or a common parent",
              max_mount_sources_size >> 10);
}

// Expands the templates for a made-up task, so that a mistake shows now rather than on a node.
Result<> check_templates(const ServiceSpec& spec) {
  const Task task{.id = {"task"}, .service = {"service"}, .slot = 1, .node = {"node"}};
  const TaskTemplate task_template{.service_name = spec.name, .service_labels = spec.labels, .spec = spec.task};
  const Platform platform{"x86_64", "linux"};
  const auto expanded = expand_container({task, task_template, "hostname", platform});
  if (!expanded) return propagate(expanded);
  return {};
}

}  // namespace

Result<> check_spec_sizes(const ServiceSpec& spec, const Table<Blob>& blobs) {
  const ContainerSpec& container = spec.task.container;
  if (auto fits = check_copied_text(container.image, "an image reference"); !fits) return fits;
  const std::string nameservers = container.dns ? join(container.dns->nameservers, " ") : "";
  if (auto fits = check_copied_text(nameservers, "the list of name servers"); !fits) return fits;
  for (const PortConfig& port : endpoint_of(spec).ports) {
    if (auto fits = check_copied_text(port.name, "a port's name"); !fits) return fits;
  }
  if (auto fits = check_mount_sources(container.mounts); !fits) return fits;
  std::vector<const Blob*> files;
  for (const BlobReference* reference : blob_references(container)) {
    if (const Blob* blob = find_in(blobs, reference->id)) files.push_back(blob);
  }
  if (auto fits = check_blobs_size(files); !fits) return fits;
  return check_templates(spec);
}

}  // namespace shoal

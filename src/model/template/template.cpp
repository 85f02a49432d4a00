#include "model/template/template.hpp"

#include "base/text.hpp"
#include "model/template/template_language.hpp"

namespace shoal {
namespace {

TemplateData data_of(const TemplateScope& scope) {
  const Task& task = scope.task;
  TemplateData data;
  data.fields[".Service.ID"] = to_string(task.service);
  data.fields[".Service.Name"] = scope.task_template.service_name;
  data.fields[".Node.ID"] = to_string(task.node);
  data.fields[".Node.Hostname"] = scope.hostname;
  data.fields[".Node.Platform.Architecture"] = scope.platform.architecture;
  data.fields[".Node.Platform.OS"] = scope.platform.os;
  data.fields[".Task.ID"] = to_string(task.id);
  data.fields[".Task.Name"] = task_name(task, scope.task_template);
  data.fields[".Task.Slot"] = task.slot != 0 ? std::to_string(task.slot) : to_string(task.node);
  data.maps[".Service.Labels"] = &scope.task_template.service_labels;
  return data;
}

// Every text of a mount that may hold a template.
std::vector<std::string*> templates_in(Mount& mount) {
  std::vector<std::string*> texts{&mount.source, &mount.target};
  if (!mount.volume) return texts;
  for (auto& [key, value] : mount.volume->labels) texts.push_back(&value);
  if (!mount.volume->driver) return texts;
  for (auto& [key, value] : mount.volume->driver->options) texts.push_back(&value);
  return texts;
}

template <class Reference>
Result<std::string> data_at(const std::string& target, const std::vector<Reference>& references, BlobKind kind,
                            const Table<Blob>& blobs, const Pins& pins) {
  for (const BlobReference& reference : references) {
    if (!reference.file || reference.file->name != target) continue;
    if (const Blob* blob = find_in(blobs, pinned_id(pins, reference.id))) return blob->spec.data.data;
  }
  return fail(ErrorKind::invalid, "{0} target {1} not found; give the service that {0}", kind, target);
}

std::string value_of(const std::string& variable, const std::vector<std::string>& env) {
  for (const std::string& entry : env) {
    const auto [key, value] = cut(entry, '=');
    if (key == variable && value) return std::string{*value};
  }
  return "";
}

}  // namespace

Result<std::string> expand_template(std::string_view text, const TemplateScope& scope) {
  if (!text.contains("{{")) return std::string{text};
  return render_template(text, data_of(scope));
}

Result<ContainerSpec> expand_container(const TemplateScope& scope) {
  ContainerSpec container = scope.task_template.spec.container;
  auto hostname = expand_template(container.hostname, scope);
  if (!hostname) return propagate(hostname, "expanding hostname failed");
  container.hostname = std::move(*hostname);

  for (std::string& entry : container.env) {
    const auto [key, text] = cut(entry, '=');
    if (!text) continue;
    const auto value = expand_template(*text, scope);
    if (!value) return propagate(value, fmt::format("expanding env failed: expanding env \"{}\"", key));
    entry = fmt::format("{}={}", key, *value);
  }
  for (Mount& mount : container.mounts) {
    for (std::string* text : templates_in(mount)) {
      auto value = expand_template(*text, scope);
      if (!value) return propagate(value, fmt::format("expanding mounts failed: expanding mount \"{}\"", mount.target));
      *text = std::move(*value);
    }
  }
  return container;
}

Result<std::string> expand_blob(const Blob& blob, const TemplateScope& scope, const Table<Blob>& blobs) {
  if (!blob.spec.templating || blob.spec.templating->name.empty()) return blob.spec.data.data;
  const auto container = expand_container(scope);
  if (!container) return propagate(container);

  TemplateData data = data_of(scope);
  data.functions["env"] = [&](const std::string& name) -> Result<std::string> {
    return value_of(name, container->env);
  };
  data.functions["secret"] = [&](const std::string& target) {
    return data_at(target, container->secrets, BlobKind::secret, blobs, scope.task_template.pins);
  };
  data.functions["config"] = [&](const std::string& target) {
    return data_at(target, container->configs, BlobKind::config, blobs, scope.task_template.pins);
  };
  auto text = render_template(blob.spec.data.data, data);
  if (!text) return propagate(text, fmt::format("failed to expand templated {} {}", blob.kind, blob.spec.name));
  return text;
}

}  // namespace shoal

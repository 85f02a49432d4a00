#include "model/template/template.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "model/template/template_language.hpp"

namespace shoal {
namespace {

constexpr std::size_t max_name_size = 4096;
constexpr std::size_t max_expanded_name_size = 1024;
constexpr std::size_t max_task_blobs_size = std::size_t{64} << 20;
constexpr std::size_t max_expanded_blobs_size = std::size_t{8} << 20;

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

Result<> expand_in_place(std::string& text, const TemplateData& data, TemplateBudget& budget) {
  if (!text.contains("{{")) return {};
  auto expanded = render_template(text, data, budget);
  if (!expanded) return propagate(expanded);
  text = std::move(*expanded);
  return {};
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

// Gives the template the function `secret` or `config`, which takes the target of one of the task's files.
template <class Reference>
void add_blob_function(TemplateData& data, BlobKind kind, const std::vector<Reference>& references,
                       const Table<Blob>& blobs, const Pins& pins) {
  std::map<std::string_view, const Blob*> by_target;
  for (const BlobReference& reference : references) {
    const Blob* blob = find_in(blobs, pinned_id(pins, reference.id));
    if (reference.file && blob != nullptr) by_target.emplace(reference.file->name, blob);
  }
  data.functions[std::string{to_string(kind)}] = [kind, by_target](const std::string& target) -> Result<std::string> {
    if (const auto found = by_target.find(target); found != by_target.end()) return found->second->spec.data.data;
    return fail(ErrorKind::invalid, "{0} target {1} not found; give the service that {0}", kind, target);
  };
}

Result<TemplateData> data_for_blobs(const TemplateScope& scope, const Table<Blob>& blobs) {
  const auto container = expand_container(scope);
  if (!container) return propagate(container);
  std::map<std::string, std::string> variables;
  for (const std::string& entry : container->env) {
    if (const auto [key, value] = cut(entry, '='); value) variables.emplace(key, *value);
  }
  TemplateData data = data_of(scope);
  data.functions["env"] = [variables = std::move(variables)](const std::string& name) -> Result<std::string> {
    const auto found = variables.find(name);
    return found != variables.end() ? found->second : "";
  };
  const TaskTemplate& task_template = scope.task_template;
  add_blob_function(data, BlobKind::secret, task_template.spec.container.secrets, blobs, task_template.pins);
  add_blob_function(data, BlobKind::config, task_template.spec.container.configs, blobs, task_template.pins);
  return data;
}

bool is_templated(const Blob* blob) { return blob->spec.templating && !blob->spec.templating->name.empty(); }

Result<> expand_mount(Mount& mount, const TemplateScope& scope, const TemplateData& data, TemplateBudget& budget) {
  // The source must meet its own limit as well as the shared one.
  if (const auto source = expand_template(mount.source, scope); !source) return propagate(source);
  for (std::string* text : templates_in(mount)) {
    if (auto expanded = expand_in_place(*text, data, budget); !expanded) return expanded;
  }
  return {};
}

}  // namespace

Result<std::string> expand_template(std::string_view text, const TemplateScope& scope) {
  if (text.size() > max_name_size) {
    return fail(ErrorKind::invalid, "a host name or a mount's source can have at most {} bytes; shorten it",
                max_name_size);
  }
  if (!text.contains("{{")) return std::string{text};
  TemplateBudget budget{.max_output = max_expanded_name_size};
  return render_template(text, data_of(scope), budget);
}

Result<ContainerSpec> expand_container(const TemplateScope& scope) {
  ContainerSpec container = scope.task_template.spec.container;
  auto hostname = expand_template(container.hostname, scope);
  if (!hostname) return propagate(hostname, "expanding hostname failed");
  container.hostname = std::move(*hostname);

  const TemplateData data = data_of(scope);
  TemplateBudget budget;
  for (std::string& entry : container.env) {
    const auto [key, text] = cut(entry, '=');
    if (!text || !text->contains("{{")) continue;
    const auto value = render_template(*text, data, budget);
    if (!value) return propagate(value, fmt::format("expanding env failed: expanding env \"{}\"", key));
    entry = fmt::format("{}={}", key, *value);
  }
  for (Mount& mount : container.mounts) {
    const auto expanded = expand_mount(mount, scope, data, budget);
    if (!expanded)
      return propagate(expanded, fmt::format("expanding mounts failed: expanding mount \"{}\"", mount.target));
  }
  return container;
}

Result<> check_blobs_size(const std::vector<const Blob*>& files) {
  std::size_t size = 0;
  for (const Blob* blob : files) size += blob->spec.data.data.size();
  if (size <= max_task_blobs_size) return {};
  return fail(ErrorKind::invalid,
              "a task's secrets and configs can take at most {} MiB in all; put large files in the image or a volume",
              max_task_blobs_size >> 20);
}

Result<std::vector<std::string>> expand_blobs(const std::vector<const Blob*>& files, const TemplateScope& scope,
                                              const Table<Blob>& blobs) {
  if (const auto fits = check_blobs_size(files); !fits) return propagate(fits);
  const auto data = std::ranges::any_of(files, is_templated) ? data_for_blobs(scope, blobs) : TemplateData{};
  if (!data) return propagate(data);

  std::vector<std::string> contents;
  TemplateBudget budget{.max_output = max_expanded_blobs_size};
  for (const Blob* blob : files) {
    auto text = is_templated(blob) ? render_template(blob->spec.data.data, *data, budget) : blob->spec.data.data;
    if (!text) return propagate(text, fmt::format("failed to expand templated {} {}", blob->kind, blob->spec.name));
    contents.push_back(std::move(*text));
  }
  return contents;
}

}  // namespace shoal

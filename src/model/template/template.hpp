// Go templates, as far as Docker offers them in a service's spec and in secrets and configs.
#pragma once

#include "model/objects/blob.hpp"
#include "model/objects/resources.hpp"
#include "model/objects/task.hpp"

namespace shoal {

// What a template can see.
struct TemplateScope {
  const Task& task;
  const TaskTemplate& task_template;
  std::string_view hostname;  // The node's host name.
  const Platform& platform;
};

[[nodiscard]] Result<std::string> expand_template(std::string_view text, const TemplateScope& scope);

// The task's container spec, with its host name, Env values and mounts expanded.
[[nodiscard]] Result<ContainerSpec> expand_container(const TemplateScope& scope);

// What goes into the file of a secret or config: its data, expanded if it asks for templating. The template may then
// also use `env`, and `secret` and `config`, which look among the task's other files in `blobs`.
[[nodiscard]] Result<std::string> expand_blob(const Blob& blob, const TemplateScope& scope, const Table<Blob>& blobs);

}  // namespace shoal

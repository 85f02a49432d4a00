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

// For a host name or a mount's source. The leader keeps those for every task, so each expands to 1 KiB at most.
[[nodiscard]] Result<std::string> expand_template(std::string_view text, const TemplateScope& scope);

// The task's container spec, with its host name, Env values and mounts expanded, to at most 4 MiB in all.
[[nodiscard]] Result<ContainerSpec> expand_container(const TemplateScope& scope);

// Refuses secrets and configs that are too large, together, to be one task's files.
[[nodiscard]] Result<> check_blobs_size(const std::vector<const Blob*>& files);

// What goes into each of a task's files: the data of its secret or config, expanded if that asks for templating. A
// template may call `env`, and `secret` and `config` for the task's others, which must be in `blobs`.
[[nodiscard]] Result<std::vector<std::string>> expand_blobs(const std::vector<const Blob*>& files,
                                                            const TemplateScope& scope, const Table<Blob>& blobs);

}  // namespace shoal

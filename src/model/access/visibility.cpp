#include "model/access/visibility.hpp"

#include "base/text.hpp"

namespace shoal {

bool covers_stack(const Rights& rights, const std::string& stack) {
  return rights.stacks.empty() || rights.stacks.contains(stack);
}

bool may_see(const Rights& rights, const Service& service) {
  return covers_stack(rights, stack_of(service.spec.labels));
}

// Every service with a published port is on ingress.
bool may_see(const Rights& rights, const Network& network) {
  return covers_stack(rights, stack_of(network.spec.labels)) || network.spec.ingress ||
         rights.networks.contains(network.spec.name);
}

bool may_see(const Rights& rights, const Blob& blob) {
  return covers_stack(rights, stack_of(blob.spec.labels)) ||
         (blob.kind == BlobKind::secret ? rights.secrets : rights.configs).contains(blob.spec.name);
}

bool may_see(const Rights& rights, const Task& task, const Snapshot& snapshot) {
  if (rights.stacks.empty()) return true;
  const Service* service = snapshot.find(task.service);
  return service != nullptr ? may_see(rights, *service)
                            : covers_stack(rights, stack_of(snapshot.task_template_of(task).service_labels));
}

std::vector<std::string> named_objects_of(const Rights& rights) {
  std::vector<std::string> objects;
  for (const auto& [kind, names] : {std::pair{"network", &rights.networks},
                                    {"secret", &rights.secrets},
                                    {"config", &rights.configs},
                                    {"volume", &rights.volumes}}) {
    for (const std::string& name : *names) objects.push_back(fmt::format("{} {}", kind, name));
  }
  return objects;
}

Failure outside_grant(const Rights& rights, std::string_view kind, std::string_view name) {
  return fail(ErrorKind::forbidden, "{} {} is outside this grant, which is for the stack{} {}; ask an admin", kind,
              name, rights.stacks.size() == 1 ? "" : "s", join(rights.stacks, ", "));
}

Failure needs_naming(std::string_view kind, std::string_view name) {
  return fail(ErrorKind::forbidden, "{0} {1} does not belong to this grant's stacks; ask for a grant with `--{0} {1}`",
              kind, name);
}

std::string conceal_variable(std::string_view variable) {
  const auto [name, value] = cut(variable, '=');
  return value ? fmt::format("{}={}", name, concealed_value) : std::string{name};
}

void conceal_options(std::optional<Driver>& driver) {
  if (!driver) return;
  for (auto& [name, value] : driver->options) value = concealed_value;
}

void conceal_values(TaskSpec& spec) {
  for (std::string& variable : spec.container.env) variable = conceal_variable(variable);
  conceal_options(spec.log_driver);
  for (Mount& mount : spec.container.mounts) {
    if (mount.volume) conceal_options(mount.volume->driver);
  }
}

}  // namespace shoal

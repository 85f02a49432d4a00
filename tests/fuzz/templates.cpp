#include "fuzz.hpp"
#include "model/template/template.hpp"

void shoal::fuzz(std::string_view input) {
  const Task task{.id = {"task"}, .slot = 1};
  TaskTemplate task_template{.service_name = "web", .service_labels = {{"tier", "front"}}};
  task_template.spec.container.env = {"A=1"};
  const Platform platform{"x86_64", "linux"};
  const TemplateScope scope{task, task_template, "host", platform};

  const auto expanded = expand_template(input, scope);
  expect(input.contains("{{") || expanded == input, "text without actions stays as it is");
  const Blob blob{.spec = {.data = {std::string{input}}, .templating = Driver{"golang"}}};
  std::ignore = expand_blobs({&blob}, scope, {});
}

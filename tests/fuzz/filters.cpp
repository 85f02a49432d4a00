#include "api/filters/filters.hpp"

#include "fuzz.hpp"

void shoal::fuzz(std::string_view input) {
  const auto filters = api::Filters::parse(input);
  if (!filters) return;
  filters->allows_labels("label", {{"tier", "front"}});
  const std::string written = filters->dump();
  expect(api::Filters::parse(written)->dump() == written, "filters that were read can be passed on");
}

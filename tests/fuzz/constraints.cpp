#include "fuzz.hpp"
#include "model/validate/constraint.hpp"

void shoal::fuzz(std::string_view input) {
  const auto constraint = Constraint::parse(input);
  if (!constraint) return;
  const Node node{.spec = {.labels = {{"zone", "a"}}}, .status = {.address = "192.0.2.11"}};
  Constraint opposite = *constraint;
  opposite.equal = !opposite.equal;
  expect(!constraint->admits(node) || !opposite.admits(node), "no node meets a constraint and its opposite");
}

#include "app/cli/prompt.hpp"

#include <fmt/format.h>

#include <iostream>

#include "base/text.hpp"

namespace shoal::app {

std::string ask(std::string_view question) {
  fmt::print(stderr, "{}", question);
  std::string line;
  std::getline(std::cin, line);
  fmt::print(stderr, "\n");
  return std::string{trim(line)};
}

}  // namespace shoal::app

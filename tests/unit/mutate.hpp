// Damaged copies of valid input, for seeded property tests of parsers.
#pragma once

#include <random>
#include <string>

namespace shoal::testing {

inline std::string mutated(std::string text, std::mt19937& random) {
  for (auto edits = 1 + (random() % 3); edits > 0 && !text.empty(); --edits) {
    const std::size_t at = random() % text.size();
    switch (random() % 4) {
      case 0: text[at] = static_cast<char>(random()); break;
      case 1: text.erase(at, 1 + (random() % 8)); break;
      case 2: text.insert(at, text.substr(random() % text.size(), 8)); break;
      default: text.resize(at);
    }
  }
  return text;
}

}  // namespace shoal::testing

// The value of a label, as the readers of Shoal's labels take it.
#pragma once

#include "base/text.hpp"
#include "model/objects/object.hpp"

namespace shoal {

// Without the spaces at its ends. Empty if there is no such label.
inline std::string_view label_text(const Labels& labels, std::string_view key) {
  const auto found = labels.find(std::string{key});
  return found != labels.end() ? trim(found->second) : "";
}

// The same in lower case, for the labels whose letter case means nothing.
inline std::string label_value(const Labels& labels, std::string_view key) { return to_lower(label_text(labels, key)); }

}  // namespace shoal

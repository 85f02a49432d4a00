// Shoal's extensions: the labels that start with "shoal.".
#pragma once

#include "base/enum.hpp"
#include "base/error.hpp"
#include "model/object.hpp"

namespace shoal {

enum class LabelSite { service, container, network };
constexpr auto names(LabelSite /*site*/) { return std::array{"service", "container", "network"}; }

// Refuses a label of ours that is unknown, misplaced or has a bad value, so that a typing mistake is never ignored.
[[nodiscard]] Result<> check_labels(const Labels& labels, LabelSite site);

// Whether a service's tasks are to see the entry node's address rather than the client's.
bool wants_source_nat(const Labels& service_labels);

}  // namespace shoal

// Shoal's extensions: the labels that start with "shoal.".
#pragma once

#include "base/enum.hpp"
#include "base/error.hpp"
#include "model/port.hpp"

namespace shoal {

enum class LabelSite { service, container, network, blob };
constexpr auto names(LabelSite /*site*/) { return std::array{"service", "container", "network", "secret or config"}; }

// Refuses a label of ours that is unknown, misplaced or has a bad value, so that a typing mistake is never ignored.
[[nodiscard]] Result<> check_labels(const Labels& labels, LabelSite site);

// Whether a new object may take a name that is in use.
bool wants_to_replace(const Labels& labels);

// Whether a service's tasks are to see the entry node's address rather than the client's.
bool wants_source_nat(const Labels& service_labels);

// The ports at which tasks on relay nodes are to reach the service, besides those that are published or exposed.
std::vector<PortConfig> declared_ports(const Labels& service_labels);

// How long a slot waits for the node that has its volumes. Nothing means for ever.
std::optional<Duration> failover_delay(const Labels& service_labels);

// How long a retired task's address leads to a live replica.
Duration forwarding_period(const Labels& service_labels);

}  // namespace shoal

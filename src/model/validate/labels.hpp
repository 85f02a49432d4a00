// Shoal's extensions: the labels that start with "shoal.". Those with a syntax of their own are in model/labels.
#pragma once

#include "base/enum.hpp"
#include "base/error.hpp"
#include "model/objects/port.hpp"
#include "model/objects/task_spec.hpp"

namespace shoal {

enum class LabelSite { service, container, network, blob };
constexpr auto names(LabelSite /*site*/) { return std::array{"service", "container", "network", "secret or config"}; }

// Refuses a label of ours that is unknown, misplaced or has a bad value, so that a typing mistake is never ignored.
[[nodiscard]] Result<> check_labels(const Labels& labels, LabelSite site);

// Whether a new object may take a name that is in use.
bool wants_to_replace(const Labels& labels);

// Whether a service's tasks are to see the entry node's address rather than the client's.
bool wants_source_nat(const Labels& service_labels);

// Whether `tasks.NAME` is to list a service's tasks before they are healthy.
bool wants_early_discovery(const Labels& service_labels);

// Whether the Docker socket that a service's tasks mount is to be a read-only view of the cluster.
bool wants_read_only_api(const Labels& service_labels);

// Whether a service is to be spread again when nodes join or return.
bool wants_rebalancing(const Labels& service_labels);

bool is_image_id(std::string_view image);
// The ID of the image if nodes are to copy it from a manager, or "" if it comes from a registry.
std::string local_image_of(const Labels& service_labels, const TaskSpec& task);

// The ports at which tasks on relay nodes are to reach the service, besides those that are published or exposed.
std::vector<PortConfig> declared_ports(const Labels& service_labels);

inline constexpr std::string_view api_label = "shoal.api";
inline constexpr std::string_view discovery_label = "shoal.discovery";
inline constexpr std::string_view failover_label = "shoal.failover";
inline constexpr std::string_view forward_label = "shoal.forward";
inline constexpr std::string_view image_label = "shoal.image";
inline constexpr std::string_view ports_label = "shoal.ports";
inline constexpr std::string_view publish_source_label = "shoal.publish.source";
inline constexpr std::string_view rebalance_label = "shoal.rebalance";
inline constexpr std::string_view replace_label = "shoal.replace";

// Refuses a label that would be one of ours but for its letter case or the spaces around it.
[[nodiscard]] Result<> check_label_spelling(std::string_view key);

// How long a slot waits for the node that has its data, or `otherwise` without the label. nullopt means for ever.
std::optional<Duration> failover_delay(const Labels& service_labels, std::optional<Duration> otherwise);

// How long a stopped task's address is forwarded to a live replica, or `otherwise` without the label.
Duration forwarding_period(const Labels& service_labels, Duration otherwise);

}  // namespace shoal

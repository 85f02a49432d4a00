// The version of Shoal that a daemon runs, and the features that it announces to other daemons.
//
// Decisions look at features, never at the version. To add a feature, append it to `Feature` and `names`, and say in
// model/validate/required_features.cpp which commands or specs need it.
#pragma once

#include <set>
#include <string>

#include "base/enum.hpp"
#include "base/fields.hpp"

namespace shoal {

// What Shoal 0.1.0 cannot do. The names are sent and stored, so they must not change.
enum class Feature {
  volume_release,        // As leader, it runs the ReleaseVolumes command.
  blob_rollback,         // As leader, it runs the RollBackBlob command.
  bind_failover,         // As leader, it honours shoal.failover on a service whose only lasting mounts are binds.
  volume_options_check,  // As a node, it refuses to mount a volume that exists with other driver options.
  prepared_successors,   // As leader, it knows that a stop-first task may exist while its predecessor still serves.
  message_fragments,     // As a node, it takes a long message in fragments, with heartbeats in between.
  early_discovery,       // As leader and as a node, it honours shoal.discovery.
  node_api,              // As leader and as a node, it connects a manager to the node's API.
  read_only_api,         // As leader and as a node, it honours shoal.api.
  store_format_5,        // As a manager, it reads a store that holds grants, audit entries and the like.
  host_options,          // As a node, it honours shoal.devices, shoal.gpus and the other labels of `HostOptions`.
  restricted_ports,      // As a node, it honours shoal.publish.PORT.address and shoal.publish.PORT.allow.
  local_images,          // As a node, it honours shoal.image.
  cpu_reports,           // As a node, it measures its tasks for shoal.autoscale.
};
constexpr auto names(Feature /*feature*/) {
  return std::array{"volume_release",      "blob_rollback",     "bind_failover",   "volume_options_check",
                    "prepared_successors", "message_fragments", "early_discovery", "node_api",
                    "read_only_api",       "store_format_5",    "host_options",    "restricted_ports",
                    "local_images",        "cpu_reports"};
}

// Both members are empty for a daemon of 0.1.0, which announces nothing.
struct Release {
  std::string version;
  std::set<std::string> features;  // Strings, so that the features of a newer release are kept and passed on.

  bool empty() const { return version.empty() && features.empty(); }
  bool operator==(const Release&) const = default;
  static Fields<Release> fields();
};

// The release of this binary, which has every `Feature`.
Release this_release();

bool has_feature(const Release& release, Feature feature);

}  // namespace shoal

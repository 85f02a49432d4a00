// What can keep etcd from running on this machine although its data is sound. Each error gives the remedy.
#pragma once

#include <compare>
#include <optional>
#include <string>

#include "base/error.hpp"
#include "base/json.hpp"

namespace shoal::store {

struct EtcdVersion {
  int major = 0;
  int minor = 0;
  int patch = 0;

  auto operator<=>(const EtcdVersion&) const = default;
};

// Reads what `etcd --version` prints, and refuses the releases that are known to lose or corrupt data.
[[nodiscard]] Result<EtcdVersion> accept_etcd_version(std::string_view output);

// Checks the version of the etcd on the PATH. It runs that program again only when the file has changed.
[[nodiscard]] Result<EtcdVersion> installed_etcd_version();

// The release that the cluster or the data needs, if this entry of etcd's log reports one.
std::optional<EtcdVersion> cluster_version_in(const Json& log_entry);

// Fails if that etcd is of an earlier series than the cluster, which etcd never allows.
[[nodiscard]] Result<> check_etcd_is_recent_enough(EtcdVersion version, EtcdVersion cluster_version);

// Fails if the disk of that directory has too little room for etcd to extend its log.
[[nodiscard]] Result<> check_etcd_has_space(const std::string& data_dir);

// Fails if the log in that directory has an entry that is too large for that etcd to read. It reads the whole log.
[[nodiscard]] Result<> check_etcd_can_read_log(const std::string& data_dir, EtcdVersion version);

}  // namespace shoal::store

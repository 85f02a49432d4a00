// The cluster itself: its settings, its CA and its join tokens.
#pragma once

#include "base/address.hpp"
#include "model/objects/cluster_clock.hpp"
#include "model/objects/node.hpp"

namespace shoal {

inline constexpr std::uint16_t default_control_port = 2377;
inline constexpr std::uint16_t default_data_path_port = 4789;

struct OrchestrationConfig {
  std::optional<std::int64_t> task_history_limit;  // Negative keeps all.

  bool operator==(const OrchestrationConfig&) const = default;
  static Fields<OrchestrationConfig> fields();
};

// Swarm's Raft settings. They do not tune etcd, and are stored only because tools set them and read them back.
struct RaftConfig {
  std::uint64_t snapshot_interval = 0;
  std::optional<std::uint64_t> keep_old_snapshots;
  std::uint64_t log_entries_for_slow_followers = 0;
  int election_tick = 0;
  int heartbeat_tick = 0;

  bool operator==(const RaftConfig&) const = default;
  static Fields<RaftConfig> fields();
};

struct DispatcherConfig {
  Duration heartbeat_period{};

  bool operator==(const DispatcherConfig&) const = default;
  static Fields<DispatcherConfig> fields();
};

struct CaConfig {
  Duration node_cert_expiry{};
  std::vector<Flag> external_cas;  // Parsed only so that validation can refuse them.
  std::string signing_certificate;
  std::string signing_key;
  std::uint64_t force_rotate = 0;

  bool operator==(const CaConfig&) const = default;
  static Fields<CaConfig> fields();
};

struct TaskDefaults {
  std::optional<Driver> log_driver;

  bool operator==(const TaskDefaults&) const = default;
  static Fields<TaskDefaults> fields();
};

struct EncryptionConfig {
  bool auto_lock_managers = false;

  bool operator==(const EncryptionConfig&) const = default;
  static Fields<EncryptionConfig> fields();
};

// In a stored spec, every setting that has a default holds a value.
struct ClusterSpec {
  std::string name;
  Labels labels;
  OrchestrationConfig orchestration;
  RaftConfig raft;
  DispatcherConfig dispatcher;
  CaConfig ca;
  TaskDefaults task_defaults;
  EncryptionConfig encryption;

  bool operator==(const ClusterSpec&) const = default;
  static Fields<ClusterSpec> fields();
};

struct JoinTokens {
  std::string worker;
  std::string manager;

  bool operator==(const JoinTokens&) const = default;
  static Fields<JoinTokens> fields();
};

struct Authority {
  TlsInfo tls;
  std::string key;  // Never shown to a client.

  bool operator==(const Authority&) const = default;
  static Fields<Authority> fields();
};

// One manager's time as the leader. See plan/nodes/store_history.hpp.
struct LeaderTerm {
  std::string id;
  Revision began_after = 0;

  bool operator==(const LeaderTerm&) const = default;
  static Fields<LeaderTerm> fields();
};

struct Cluster {
  ClusterId id;
  Meta meta;
  ClusterSpec spec;
  std::uint64_t epoch = 1;  // Raised by each recovery. It outranks the revision when a node compares two views.
  Authority authority;
  // The new CA during a rotation. It signs all new certificates, and replaces `authority` once every node has one.
  std::optional<Authority> next_authority;
  std::string unlock_key;  // Empty unless autolock is on.
  JoinTokens tokens;
  std::vector<Cidr> address_pools;
  int subnet_size = 0;
  std::uint16_t data_path_port = 0;
  bool encrypts_all = false;       // The setting `encrypt`.
  bool allows_privileged = false;  // The setting `privileged`.
  ClockOffsets clock_offsets;
  std::vector<LeaderTerm> terms;  // The latest ones, oldest first.
  bool is_rolled_back = false;    // The store is known to be an older copy, so no node is served until a recovery.

  bool operator==(const Cluster&) const = default;
  static Fields<Cluster> fields();
};

// Shoal's own settings, for which Docker's API has no place, by name.
inline constexpr std::string_view encrypt_setting = "encrypt";
inline constexpr std::string_view privileged_setting = "privileged";
Labels settings_of(const Cluster& cluster);

inline const Authority& signer_of(const Cluster& cluster) {
  return cluster.next_authority ? *cluster.next_authority : cluster.authority;
}

// The certificates of the CAs that nodes are to trust, as PEM.
inline std::string trusted_ca_bundle(const Cluster& cluster) {
  return cluster.authority.tls.trust_root + (cluster.next_authority ? cluster.next_authority->tls.trust_root : "");
}

}  // namespace shoal

#include "model/objects/cluster.hpp"

#include "base/codec.hpp"

namespace shoal {

Labels settings_of(const Cluster& cluster) {
  return {{std::string{encrypt_setting}, cluster.encrypts_all ? "true" : "false"},
          {std::string{privileged_setting}, cluster.allows_privileged ? "true" : "false"}};
}

Fields<OrchestrationConfig> OrchestrationConfig::fields() {
  return {field<&OrchestrationConfig::task_history_limit>("TaskHistoryRetentionLimit")};
}

Fields<RaftConfig> RaftConfig::fields() {
  return {
      field<&RaftConfig::snapshot_interval>("SnapshotInterval"),
      field<&RaftConfig::keep_old_snapshots>("KeepOldSnapshots"),
      field<&RaftConfig::log_entries_for_slow_followers>("LogEntriesForSlowFollowers"),
      field<&RaftConfig::election_tick>("ElectionTick", always),
      field<&RaftConfig::heartbeat_tick>("HeartbeatTick", always),
  };
}

Fields<DispatcherConfig> DispatcherConfig::fields() {
  return {field<&DispatcherConfig::heartbeat_period>("HeartbeatPeriod")};
}

Fields<CaConfig> CaConfig::fields() {
  return {
      field<&CaConfig::node_cert_expiry>("NodeCertExpiry"),   field<&CaConfig::external_cas>("ExternalCAs"),
      field<&CaConfig::signing_certificate>("SigningCACert"), field<&CaConfig::signing_key>("SigningCAKey"),
      field<&CaConfig::force_rotate>("ForceRotate"),
  };
}

Fields<TaskDefaults> TaskDefaults::fields() { return {field<&TaskDefaults::log_driver>("LogDriver")}; }

Fields<EncryptionConfig> EncryptionConfig::fields() {
  return {field<&EncryptionConfig::auto_lock_managers>("AutoLockManagers", always)};
}

Fields<ClusterSpec> ClusterSpec::fields() {
  return {
      field<&ClusterSpec::name>("Name"),
      field<&ClusterSpec::labels>("Labels", always),
      field<&ClusterSpec::orchestration>("Orchestration"),
      field<&ClusterSpec::raft>("Raft"),
      field<&ClusterSpec::dispatcher>("Dispatcher"),
      field<&ClusterSpec::ca>("CAConfig"),
      field<&ClusterSpec::task_defaults>("TaskDefaults"),
      field<&ClusterSpec::encryption>("EncryptionConfig"),
  };
}

Fields<JoinTokens> JoinTokens::fields() {
  return {field<&JoinTokens::worker>("Worker", always), field<&JoinTokens::manager>("Manager", always)};
}

Fields<Authority> Authority::fields() { return {field<&Authority::tls>("TLSInfo"), field<&Authority::key>("Key")}; }

Fields<LeaderTerm> LeaderTerm::fields() {
  return {field<&LeaderTerm::id>("ID"), field<&LeaderTerm::began_after>("BeganAfter")};
}

Fields<Cluster> Cluster::fields() {
  return {
      field<&Cluster::id>("ID"),
      field<&Cluster::meta>("Meta"),
      field<&Cluster::spec>("Spec"),
      field<&Cluster::epoch>("Epoch"),
      field<&Cluster::authority>("Authority"),
      field<&Cluster::next_authority>("NextAuthority"),
      field<&Cluster::unlock_key>("UnlockKey"),
      field<&Cluster::tokens>("JoinTokens"),
      field<&Cluster::address_pools>("DefaultAddrPool"),
      field<&Cluster::subnet_size>("SubnetSize"),
      field<&Cluster::data_path_port>("DataPathPort"),
      field<&Cluster::encrypts_all>("EncryptsAll"),
      field<&Cluster::allows_privileged>("AllowsPrivileged"),
      field<&Cluster::terms>("Terms"),
      field<&Cluster::is_rolled_back>("RolledBack"),
      field<&Cluster::clock_offsets>("ClockOffsets"),
  };
}

}  // namespace shoal

#include "simulation/old_release.hpp"

#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "model/objects/release.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {
namespace {

// Both lists are from the source of 0.1.0, and so never change.
constexpr std::string_view old_message_types = R"(
    join hello node-report statuses applied renew leaving tunnel certified refused whole-view view-changes settled
    send-logs heartbeat request-lease guests lease-refused examine examined elsewhere canvass candidacy enlist raft
    inquire health invite submit done diagnosed)";
constexpr std::string_view old_field_names = R"(
    Addr Address Addresses AdvertiseAddr Aliases AnswersProbes AppArmor Architecture Args Assignments Attachable
    AuthSource Authority Authorization AutoLockManagers AuxiliaryAddresses Availability Balancers BindOptions Blobs
    Blocked BlueprintID Blueprints Body Born CAConfig Candidacy CapabilityAdd CapabilityDrop Cause CertIssuerPublicKey
    CertIssuerSubject Certificate ChangeSettings Changed ClusterID Command CompletedAt Condition Config ConfigFrom
    ConfigID ConfigName Configs Constraints ContainerID ContainerSpec ContainerStatus Crashes CreateBlob
    CreateMountpoint CreateNetwork CreateService CreatedAt CredentialSpec DNSConfig Data DataAddress DataPathAddr
    DataPathPort DefaultAddrPool DefaultLogDriver Delay Deleted Description DesiredState Diagnosis Dials Dir Direct
    Disable DiscreteResourceSpec Disowned Dispatcher Drain Driver DriverConfig DriverOpts Edition EditionOf
    ElectionTick EnableIPv4 EnableIPv6 Encrypted Encryption EncryptionConfig EncryptsAll Ended EndpointSpec Endpoints
    Engine EngineVersion Enrolled Env Epoch Err ExitCode ExposedPorts ExternalCAs FailureAction Failures Fault Fence
    Fenced File Findings Force ForceNewCluster ForceRotate ForceUpdate Format Forwards From Frontends GID Gateway
    GenericResources GivenUp Global GlobalJob Groups Guest Hard HasLostEngine HasOtherResolver HasStore Healthcheck
    HeartbeatPeriod HeartbeatTick HostPorts Hostname Hosts ID IPAM IPRange Image ImageOptions Ingress Init Interfaces
    Internal Interval IsEngineAway IsInStep Isolation Iteration JobIteration JobStatus JoinToken JoinTokens
    KeepOldSnapshots KeepsNetworkNames Key Keys Kin Kind KnownPorts Labels LastExecution LastFailure Leader Leads
    Leases Level Limits ListenAddr Log LogDriver LogEntriesForSlowFollowers MTU Manager ManagerAddress Managers
    MaxAttempts MaxConcurrent MaxFailureRatio MaxReplicas MayLeave MemoryBytes MemorySwappiness Message Meta Mode
    Monitor Mounts Name NamedResourceSpec Names Nameservers NanoCPUs Network NetworkID NetworkNames Networks
    NextAuthority NoCopy NoNewPrivileges Node NodeCertExpiry NodeID Nodes NonRecursive Number OS OomScoreAdj OpenStdin
    Options Orchestration Order Origin OtherAddresses OtherMembers PID Parallelism Paths PeerCertificate Peers Period
    Pids Pinned Pins Placement Platform Platforms Plugins Ports Predefined Preferences PreviousPins
    PreviousRegistryAuth PreviousSpec Primary Privileges ProbeKey Problems Profile Propagation Protocol PublicKey
    PublishMode PublishedPort Query Raft Ranges Reach Reachable ReadOnly ReadOnlyForceRecursive ReadOnlyNonRecursive
    Reason Reference Registry RegistryAuth Relay RelayCertificate RelayNode Relayed Remedy RemoteAddrs RemoveBlob
    RemoveNetwork RemoveNode RemoveService Removed Repeated Replaces Replicas Replicated ReplicatedJob Reservations
    ReservedMemoryBytes ReservedNanoCPUs Resources RestartPolicy Retired Retries Revision Role Rollback RollbackConfig
    RotateManagerToken RotateUnlockKey RotateWorkerToken RoundTrip Running RunningSince Runtime SELinuxContext Sealed
    Search Seccomp SecretID SecretName Secrets SeenAs Self ServiceID ServiceLabels ServiceName Serving Settings
    Sightings SigningCACert SigningCAKey Silent Since SizeBytes Slot Slots SnapshotInterval Soft Source SourceNAT
    Sources Spec Spread SpreadDescriptor Stamp StandbyPorts StartAfter StartInterval StartPeriod StartedAt State
    StateSince Status StopGracePeriod StopSignal StoreKey Strays Subject Subnet SubnetSize Subpath SwapBytes Sysctls
    TLSInfo TTY Target TargetPort Task TaskDefaults TaskHistoryRetentionLimit TaskID TaskTemplate Tasks Templating
    Tenure Test Timeout Timestamp TmpfsOptions To Token Topology TotalCompletions Trouble TrustRoot Trusted Tunnel Type
    UID Ulimits UnheardSince UnlockKey UpdateBlob UpdateCluster UpdateConfig UpdateNode UpdateService UpdateStatus
    UpdateTally UpdatedAt User VIP Value Values Version Via View VirtualIPs Volume VolumeOptions Volumes Warnings
    Window WireGuard WireGuardKey Worker)";

constexpr std::size_t frame_length_size = 4;

std::set<std::string_view> set_of_words(std::string_view text) {
  const auto all = words(text);
  return {all.begin(), all.end()};
}

// The keys of maps, which are IDs and labels, start with no capital letter in the simulation.
bool is_newer_field(const std::string& key) {
  static const auto known = set_of_words(old_field_names);
  return !key.empty() && key.front() >= 'A' && key.front() <= 'Z' && !known.contains(key);
}

void drop_newer_fields(Json& json) {
  if (auto* items = json.get_if<Json::Array>()) std::ranges::for_each(*items, drop_newer_fields);
  if (auto* members = json.get_if<Json::Object>()) {
    std::erase_if(*members, [](const auto& member) { return is_newer_field(member.first); });
    for (auto& [key, value] : *members) drop_newer_fields(value);
  }
}

std::string as_old_frame(Json message) {
  static const auto known = set_of_words(old_message_types);
  if (!known.contains(message["Type"].string())) message.set("Type", "unknown");
  drop_newer_fields(message);
  const std::string text = message.dump();
  std::string frame;
  for (int shift = 24; shift >= 0; shift -= 8) frame.push_back(static_cast<char>(text.size() >> shift));
  return frame + text;
}

}  // namespace

std::string as_old_json(std::string_view text) {
  auto json = Json::parse(text);
  if (!json) return std::string{text};
  drop_newer_fields(*json);
  return json->dump();
}

std::string as_old_frames(std::string_view data) {
  std::string frames;
  while (data.size() > frame_length_size) {
    std::size_t size = 0;
    for (const char byte : data.substr(0, frame_length_size)) size = size << 8 | static_cast<std::uint8_t>(byte);
    if (size > data.size() - frame_length_size) break;
    auto message = Json::parse(data.substr(frame_length_size, size));
    if (!message) break;
    frames += as_old_frame(std::move(*message));
    data.remove_prefix(frame_length_size + size);
  }
  return frames.append(data);
}

}  // namespace shoal::simulation

shoal::Release shoal::this_release() {
  if (simulation::this_host().runs_old_release) return {};
  constexpr auto all = names(Feature{});
  return {.version = SHOAL_VERSION, .features = {all.begin(), all.end()}};
}

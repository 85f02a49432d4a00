// The edits that a client can ask of the cluster.
//
// A `reference` is what the client wrote: an ID, a name or an ID's prefix. It is resolved when the command runs.
// A `version` is the one that the client read; the command is refused if the object has been edited since.
// A create that `replaces` may take a name that is in use, as may one with the label shoal.replace.
#pragma once

#include <variant>

#include "model/objects/audit_entry.hpp"
#include "model/objects/blob.hpp"
#include "model/objects/cluster.hpp"
#include "model/objects/grant.hpp"
#include "model/objects/network.hpp"
#include "model/objects/node.hpp"
#include "model/objects/service.hpp"
#include "model/volumes/volume_commands.hpp"

namespace shoal {

struct CreateService {
  ServiceSpec spec;
  std::string registry_auth;
  bool replaces = false;
  bool keeps_network_names = false;
  bool may_widen_ports = false;  // As in UpdateService.

  static Fields<CreateService> fields();
};

enum class AuthSource { spec, previous_spec };
constexpr auto names(AuthSource /*source*/) { return std::array{"spec", "previous-spec"}; }

struct UpdateService {
  std::string reference;
  Revision version = 0;
  ServiceSpec spec;
  bool rollback = false;  // Go back to the previous spec; `spec` is only validated.
  std::string registry_auth;
  AuthSource auth_source = AuthSource::spec;  // Used if `registry_auth` is empty.
  bool keeps_network_names = false;
  // A deploy gives the service the newest content of its secrets and configs. Another update does so only if it changes
  // the task template.
  bool is_deploy = true;
  bool may_widen_ports = false;  // Set only within a DeployStack, whose file says where each port is published.

  static Fields<UpdateService> fields();
};

struct RemoveService {
  std::string reference;

  static Fields<RemoveService> fields();
};

struct CreateNetwork {
  NetworkSpec spec;
  bool replaces = false;

  static Fields<CreateNetwork> fields();
};

struct RemoveNetwork {
  std::string reference;

  static Fields<RemoveNetwork> fields();
};

struct CreateBlob {
  BlobKind kind = BlobKind::secret;
  BlobSpec spec;
  bool replaces = false;

  static Fields<CreateBlob> fields();
};

struct UpdateBlob {
  BlobKind kind = BlobKind::secret;
  std::string reference;
  Revision version = 0;
  BlobSpec spec;

  static Fields<UpdateBlob> fields();
};

struct RemoveBlob {
  BlobKind kind = BlobKind::secret;
  std::string reference;

  static Fields<RemoveBlob> fields();
};

// Gives a secret or config earlier content again, along with the services that use its current content.
struct RollBackBlob {
  BlobKind kind = BlobKind::secret;
  std::string reference;
  std::optional<Revision> edition;  // If absent, the edition that was current before this one.

  static Fields<RollBackBlob> fields();
};

struct UpdateNode {
  std::string reference;
  Revision version = 0;
  NodeSpec spec;
  HostPort manager_address;  // For a promotion: the address that the node would advertise. The leader fills it in.

  static Fields<UpdateNode> fields();
};

struct RemoveNode {
  std::string reference;
  bool force = false;

  static Fields<RemoveNode> fields();
};

struct UpdateCluster {
  Revision version = 0;
  ClusterSpec spec;
  bool rotate_worker_token = false;
  bool rotate_manager_token = false;
  bool rotate_unlock_key = false;

  static Fields<UpdateCluster> fields();
};

// Changes Shoal's own cluster settings. The settings that `values` does not name keep their values.
struct ChangeSettings {
  Labels values;

  static Fields<ChangeSettings> fields();
};

struct CreateGrant {
  Grant grant;

  static Fields<CreateGrant> fields();
};

struct RevokeGrant {
  std::string name;

  static Fields<RevokeGrant> fields();
};

// Starts a run of a job now.
struct RunJob {
  std::string reference;

  static Fields<RunJob> fields();
};

// Spreads these services over the nodes again.
struct Rebalance {
  std::vector<std::string> references;

  static Fields<Rebalance> fields();
};

// Makes a stack as described, in one commit or not at all. Services give their networks, secrets and configs by name.
struct DeployStack {
  std::string stack;
  std::vector<NetworkSpec> networks;
  std::vector<BlobSpec> secrets;
  std::vector<BlobSpec> configs;
  std::vector<ServiceSpec> services;
  Labels registry_auths;  // By the service's name. A service that has no entry keeps its login.
  bool prunes = false;    // Remove the stack's other services.

  static Fields<DeployStack> fields();
};

struct RollBackStack {
  std::string stack;
  std::optional<std::uint64_t> revision;  // If absent, the one before the latest.

  static Fields<RollBackStack> fields();
};

using Command = std::variant<CreateService, UpdateService, RemoveService, CreateNetwork, RemoveNetwork, CreateBlob,
                             UpdateBlob, RemoveBlob, UpdateNode, RemoveNode, UpdateCluster, ChangeSettings,
                             RollBackBlob, ReleaseVolumes, BeginVolumeMove, AdvanceVolumeMove, CreateGrant, RevokeGrant,
                             RunJob, Rebalance, DeployStack, RollBackStack>;

// A command on its way to the leader, which checks the actor's rights and records the change under its name.
struct Submission {
  Submission(Command given, Actor by) : command(std::move(given)), actor(std::move(by)) {}

  Command command;
  Actor actor;
};

// What a command that succeeded tells its client.
struct CommandResult {
  std::string id;  // The ID of the object that the command created, changed or removed.
  std::vector<std::string> warnings;
  Revision revision = 0;  // A committed revision that includes the edit.
};

}  // namespace shoal

#include "model/command.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<CreateService> CreateService::fields() {
  return {field<&CreateService::spec>("Spec"), field<&CreateService::registry_auth>("RegistryAuth"),
          field<&CreateService::replaces>("Replaces"), field<&CreateService::keeps_network_names>("KeepsNetworkNames")};
}

Fields<UpdateService> UpdateService::fields() {
  return {field<&UpdateService::reference>("Reference"),
          field<&UpdateService::version>("Version"),
          field<&UpdateService::spec>("Spec"),
          field<&UpdateService::rollback>("Rollback"),
          field<&UpdateService::registry_auth>("RegistryAuth"),
          field<&UpdateService::auth_source>("AuthSource"),
          field<&UpdateService::keeps_network_names>("KeepsNetworkNames"),
          field<&UpdateService::is_deploy>("Deploy", always)};
}

Fields<RemoveService> RemoveService::fields() { return {field<&RemoveService::reference>("Reference")}; }

Fields<CreateNetwork> CreateNetwork::fields() {
  return {field<&CreateNetwork::spec>("Spec"), field<&CreateNetwork::replaces>("Replaces")};
}

Fields<RemoveNetwork> RemoveNetwork::fields() { return {field<&RemoveNetwork::reference>("Reference")}; }

Fields<CreateBlob> CreateBlob::fields() {
  return {field<&CreateBlob::kind>("Kind"), field<&CreateBlob::spec>("Spec"), field<&CreateBlob::replaces>("Replaces")};
}

Fields<UpdateBlob> UpdateBlob::fields() {
  return {field<&UpdateBlob::kind>("Kind"), field<&UpdateBlob::reference>("Reference"),
          field<&UpdateBlob::version>("Version"), field<&UpdateBlob::spec>("Spec")};
}

Fields<RemoveBlob> RemoveBlob::fields() {
  return {field<&RemoveBlob::kind>("Kind"), field<&RemoveBlob::reference>("Reference")};
}

Fields<RollBackBlob> RollBackBlob::fields() {
  return {field<&RollBackBlob::kind>("Kind"), field<&RollBackBlob::reference>("Reference"),
          field<&RollBackBlob::edition>("Edition")};
}

Fields<UpdateNode> UpdateNode::fields() {
  return {field<&UpdateNode::reference>("Reference"), field<&UpdateNode::version>("Version"),
          field<&UpdateNode::spec>("Spec")};
}

Fields<RemoveNode> RemoveNode::fields() {
  return {field<&RemoveNode::reference>("Reference"), field<&RemoveNode::force>("Force")};
}

Fields<UpdateCluster> UpdateCluster::fields() {
  return {field<&UpdateCluster::version>("Version"), field<&UpdateCluster::spec>("Spec"),
          field<&UpdateCluster::rotate_worker_token>("RotateWorkerToken"),
          field<&UpdateCluster::rotate_manager_token>("RotateManagerToken"),
          field<&UpdateCluster::rotate_unlock_key>("RotateUnlockKey")};
}

Fields<ChangeSettings> ChangeSettings::fields() { return {field<&ChangeSettings::values>("Values")}; }

Fields<CreateGrant> CreateGrant::fields() { return {field<&CreateGrant::grant>("Grant")}; }

Fields<RevokeGrant> RevokeGrant::fields() { return {field<&RevokeGrant::name>("Name")}; }

Fields<RunJob> RunJob::fields() { return {field<&RunJob::reference>("Reference")}; }

Fields<Rebalance> Rebalance::fields() { return {field<&Rebalance::references>("Services")}; }

Fields<DeployStack> DeployStack::fields() {
  return {field<&DeployStack::stack>("Stack"),       field<&DeployStack::networks>("Networks"),
          field<&DeployStack::secrets>("Secrets"),   field<&DeployStack::configs>("Configs"),
          field<&DeployStack::services>("Services"), field<&DeployStack::registry_auths>("RegistryAuths"),
          field<&DeployStack::prunes>("Prune")};
}

Fields<RollBackStack> RollBackStack::fields() {
  return {field<&RollBackStack::stack>("Stack"), field<&RollBackStack::revision>("Revision")};
}

}  // namespace shoal

#include "model/membership.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<InitRequest> InitRequest::fields() {
  return {
      field<&InitRequest::listen>("ListenAddr"),
      field<&InitRequest::advertise>("AdvertiseAddr"),
      field<&InitRequest::data_path>("DataPathAddr"),
      field<&InitRequest::data_path_port>("DataPathPort"),
      field<&InitRequest::address_pools>("DefaultAddrPool"),
      field<&InitRequest::subnet_size>("SubnetSize"),
      field<&InitRequest::force_new_cluster>("ForceNewCluster"),
      field<&InitRequest::auto_lock_managers>("AutoLockManagers"),
      field<&InitRequest::availability>("Availability"),
      field<&InitRequest::spec>("Spec"),
  };
}

Fields<JoinRequest> JoinRequest::fields() {
  return {
      field<&JoinRequest::listen>("ListenAddr"),      field<&JoinRequest::advertise>("AdvertiseAddr"),
      field<&JoinRequest::data_path>("DataPathAddr"), field<&JoinRequest::remote_addresses>("RemoteAddrs"),
      field<&JoinRequest::token>("JoinToken"),        field<&JoinRequest::availability>("Availability"),
  };
}

Fields<RemoteManager> RemoteManager::fields() {
  return {field<&RemoteManager::node>("NodeID", always), field<&RemoteManager::address>("Addr", always)};
}

}  // namespace shoal

#include "model/view/path.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<DirectRoute> DirectRoute::fields() {
  return {field<&DirectRoute::address>("Address"), field<&DirectRoute::mtu>("MTU")};
}

Fields<EncryptedRoute> EncryptedRoute::fields() {
  return {field<&EncryptedRoute::is_via_hub>("Relayed"), field<&EncryptedRoute::mtu>("MTU")};
}

Fields<Path> Path::fields() {
  return {
      field<&Path::direct>("Direct"),   field<&Path::encrypted>("Sealed"), field<&Path::wireguard>("WireGuard"),
      field<&Path::sources>("Sources"), field<&Path::seen_as>("SeenAs"),
  };
}

}  // namespace shoal

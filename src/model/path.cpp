#include "model/path.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<DirectLeg> DirectLeg::fields() { return {field<&DirectLeg::address>("Address"), field<&DirectLeg::mtu>("MTU")}; }

Fields<SealedLeg> SealedLeg::fields() {
  return {field<&SealedLeg::is_relayed>("Relayed"), field<&SealedLeg::mtu>("MTU")};
}

Fields<Path> Path::fields() {
  return {
      field<&Path::direct>("Direct"),   field<&Path::sealed>("Sealed"),  field<&Path::wireguard>("WireGuard"),
      field<&Path::sources>("Sources"), field<&Path::seen_as>("SeenAs"),
  };
}

}  // namespace shoal

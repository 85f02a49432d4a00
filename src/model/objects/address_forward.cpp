#include "model/objects/address_forward.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<AddressForward> AddressForward::fields() {
  return {
      field<&AddressForward::id>("ID"),
      field<&AddressForward::address>("Address"),
      field<&AddressForward::network>("NetworkID"),
      field<&AddressForward::service>("ServiceID"),
      field<&AddressForward::task>("TaskID"),
      field<&AddressForward::since>("Since"),
  };
}

}  // namespace shoal

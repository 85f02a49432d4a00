#include "model/forward.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<Forward> Forward::fields() {
  return {
      field<&Forward::id>("ID"),
      field<&Forward::address>("Address"),
      field<&Forward::network>("NetworkID"),
      field<&Forward::service>("ServiceID"),
      field<&Forward::task>("TaskID"),
      field<&Forward::since>("Since"),
  };
}

}  // namespace shoal

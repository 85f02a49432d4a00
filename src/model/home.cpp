#include "model/home.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<Home> Home::fields() {
  return {
      field<&Home::id>("ID"),       field<&Home::node>("NodeID"), field<&Home::volumes>("Volumes"),
      field<&Home::since>("Since"), field<&Home::born>("Born"),
  };
}

}  // namespace shoal

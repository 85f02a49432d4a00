#include "model/objects/replacement.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<Replacement> Replacement::fields() {
  return {field<&Replacement::ended>("Ended"), field<&Replacement::is_deleted>("Deleted"),
          field<&Replacement::was_repeated>("Repeated")};
}

}  // namespace shoal

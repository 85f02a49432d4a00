#include "model/tenure.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<Tenure> Tenure::fields() {
  return {field<&Tenure::ended>("Ended"), field<&Tenure::is_deleted>("Deleted"),
          field<&Tenure::was_repeated>("Repeated")};
}

}  // namespace shoal

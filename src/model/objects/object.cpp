#include "model/objects/object.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<Meta> Meta::fields() {
  return {
      field<&Meta::version>("Version"),
      field<&Meta::created_at>("CreatedAt"),
      field<&Meta::updated_at>("UpdatedAt"),
  };
}

Fields<Driver> Driver::fields() { return {field<&Driver::name>("Name"), field<&Driver::options>("Options")}; }

Fields<Flag> Flag::fields() { return {}; }

}  // namespace shoal

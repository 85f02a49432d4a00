#include "model/blob.hpp"

#include "base/codec.hpp"

namespace shoal {

Fields<BlobSpec> BlobSpec::fields() {
  return {
      field<&BlobSpec::name>("Name"),     field<&BlobSpec::labels>("Labels", always), field<&BlobSpec::data>("Data"),
      field<&BlobSpec::driver>("Driver"), field<&BlobSpec::templating>("Templating"),
  };
}

Fields<Blob> Blob::fields() {
  return {
      field<&Blob::id>("ID"),
      field<&Blob::meta>("Meta"),
      field<&Blob::kind>("Kind"),
      field<&Blob::spec>("Spec"),
  };
}

}  // namespace shoal

#include "model/objects/blob.hpp"

#include "base/codec.hpp"

namespace shoal {

Revision pinned_edition(const Pins& pins, const BlobId& blob) {
  const auto found = pins.find(blob);
  return found != pins.end() ? found->second : 0;
}

BlobId archive_id(const BlobId& blob, Revision edition) { return {fmt::format("{}.{}", blob, edition)}; }

BlobId pinned_id(const Pins& pins, const BlobId& blob) {
  return pins.contains(blob) ? archive_id(blob, pins.at(blob)) : blob;
}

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
      field<&Blob::replacement>("Tenure"),
      field<&Blob::edition>("Edition"),
      field<&Blob::edition_of>("EditionOf"),
  };
}

}  // namespace shoal

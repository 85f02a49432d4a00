// A secret or a config. The two differ only in who may read them back, so one type serves both.
#pragma once

#include <optional>

#include "base/encoding.hpp"
#include "base/enum.hpp"
#include "model/objects/replacement.hpp"

namespace shoal {

enum class BlobKind { secret, config };
constexpr auto names(BlobKind /*kind*/) { return std::array{"secret", "config"}; }

struct BlobSpec {
  std::string name;
  Labels labels;
  Bytes data;
  std::optional<Driver> driver;
  std::optional<Driver> templating;

  bool operator==(const BlobSpec&) const = default;
  static Fields<BlobSpec> fields();
};

struct Blob {
  BlobId id;
  Meta meta;
  BlobKind kind = BlobKind::secret;
  BlobSpec spec;
  Replacement replacement;
  Revision edition = 0;  // Numbers the content: the revision that first stored it, or zero for the original content.
  BlobId edition_of;     // Set on an earlier edition, which is stored as a deleted blob: the blob that it belongs to.

  bool operator==(const Blob&) const = default;
  static Fields<Blob> fields();
};

// Which edition of each secret and config a service or task uses. A blob that is not listed is used in edition zero.
using Pins = std::map<BlobId, Revision>;
Revision pinned_edition(const Pins& pins, const BlobId& blob);

// The ID under which an earlier edition is stored.
BlobId archive_id(const BlobId& blob, Revision edition);
// The ID under which a view holds the pinned edition. It includes the edition, as a node may need two of one blob.
BlobId pinned_id(const Pins& pins, const BlobId& blob);

}  // namespace shoal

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
  Revision edition = 0;  // The revision that first stored this content. Zero for what it was created with.
  BlobId edition_of;     // Set for earlier content, which is stored as a deleted blob.

  bool operator==(const Blob&) const = default;
  static Fields<Blob> fields();
};

// The edition that a service or a task uses, of each blob for which that is not zero.
using Pins = std::map<BlobId, Revision>;
Revision pinned_edition(const Pins& pins, const BlobId& blob);

// Under which ID earlier content is stored.
BlobId archive_id(const BlobId& blob, Revision edition);
// Under which ID a view holds the content that is pinned. A node may need two editions at once.
BlobId pinned_id(const Pins& pins, const BlobId& blob);

}  // namespace shoal

// A secret or a config. The two differ only in who may read them back, so one type serves both.
#pragma once

#include <optional>

#include "base/encoding.hpp"
#include "base/enum.hpp"
#include "model/object.hpp"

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

  bool operator==(const Blob&) const = default;
  static Fields<Blob> fields();
};

}  // namespace shoal

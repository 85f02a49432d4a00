// Records that outlive the process carry a format version, so that a newer one is refused rather than misread.
#pragma once

#include "base/codec.hpp"

namespace shoal {

[[nodiscard]] inline Result<> check_format(std::int64_t found, int newest) {
  if (found < 1) return fail(ErrorKind::invalid, "it has no format version, so Shoal did not write it");
  if (found <= newest) return {};
  return fail(ErrorKind::unsupported, "it has format {}, and this Shoal reads up to format {}; upgrade Shoal", found,
              newest);
}

template <Record T>
std::string encode_versioned(const T& record, int format) {
  JsonWriter out;
  out.begin_object();
  write_member(out, "Format", format);
  Codec<T>::write_members(out, record);
  out.end_object();
  return out.take();
}

template <Record T>
[[nodiscard]] Result<T> decode_versioned(std::string_view text, int newest) {
  const auto json = Json::parse(text);
  if (!json) return propagate(json);
  if (const auto known = check_format((*json)["Format"].integer(), newest); !known) return propagate(known);
  return from_json<T>(*json);
}

}  // namespace shoal

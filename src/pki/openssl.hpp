// Owners for OpenSSL's objects. For .cpp files only.
#pragma once

#include <openssl/err.h>
#include <openssl/evp.h>

#include <memory>
#include <string>

#include "base/error.hpp"

namespace shoal::pki {

template <auto Free>
struct Deleter {
  void operator()(auto* object) const { Free(object); }
};

template <class T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;

inline const unsigned char* as_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

inline unsigned char* as_writable_bytes(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

// Also empties OpenSSL's error queue, which TLS connections on this thread would otherwise take for their own.
[[nodiscard]] inline Failure fail_openssl(ErrorKind kind, std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return reason != nullptr ? fail(kind, "{}: {}", what, reason) : fail(kind, "{}", what);
}

}  // namespace shoal::pki

// The text of node.json: JSON with a format version and a checksum, sealed if the identity has an unlock key.
#pragma once

#include "app/node/data_dir.hpp"

namespace shoal::app {

[[nodiscard]] Result<std::string> identity_to_text(const Identity& identity);

// Takes any spacing and line endings, and a byte order mark. Fails as `unauthorized` if the text is sealed with another
// key, as `unsupported` if it is of a newer format, and otherwise says how it is damaged.
[[nodiscard]] Result<Identity> identity_from_text(std::string_view text, const std::string& unlock_key);

}  // namespace shoal::app

// `shoal default-endpoint`: where the docker CLI goes on this host when it is told nothing, over ssh:// too.
//
// That is one line of /etc/environment, which PAM reads for every login. The engine and its socket stay as they are.
#pragma once

#include <string>

#include "base/error.hpp"

namespace shoal::app {

[[nodiscard]] Result<> make_default_endpoint(const std::string& socket);
[[nodiscard]] Result<> restore_default_endpoint();

// What they do to the file's text. Pure.
[[nodiscard]] Result<std::string> with_endpoint(std::string_view environment, std::string_view socket);
std::string without_endpoint(std::string_view environment);

}  // namespace shoal::app

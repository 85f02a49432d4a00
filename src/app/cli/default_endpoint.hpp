// `shoal default-endpoint`: makes the docker CLI on this host use Shoal by default, over ssh:// too.
//
// It sets DOCKER_HOST in /etc/environment, which PAM reads for every login. The engine and its socket are not changed.
#pragma once

#include <string>

#include "base/error.hpp"

namespace shoal::app {

[[nodiscard]] Result<> make_default_endpoint(const std::string& socket);
[[nodiscard]] Result<> restore_default_endpoint();

// The pure edits of the file's text that the two functions above make.
[[nodiscard]] Result<std::string> with_endpoint(std::string_view environment, std::string_view socket);
std::string without_endpoint(std::string_view environment);

}  // namespace shoal::app

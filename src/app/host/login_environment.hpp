// Sets DOCKER_HOST in /etc/environment, which PAM reads for every login.
#pragma once

#include <string>

#include "base/error.hpp"

namespace shoal::app {

bool has_login_endpoint();
[[nodiscard]] Result<> set_login_endpoint(const std::string& socket);
[[nodiscard]] Result<> unset_login_endpoint();

// The pure edits of the file's text that the last two functions make.
[[nodiscard]] Result<std::string> with_endpoint(std::string_view environment, std::string_view socket);
std::string without_endpoint(std::string_view environment);

}  // namespace shoal::app

// `shoal secret history|rollback` and `shoal config history|rollback`.
#pragma once

#include "app/cli/daemon_address.hpp"
#include "model/objects/blob.hpp"

namespace shoal::app {

// Lists the contents that are kept, without showing any.
Async<Result<>> show_history(DaemonAddress daemon, BlobKind kind, std::string name, bool json);

// `edition` is as the user typed it. Without one, it goes back to the content before the current one.
Async<Result<>> roll_back_content(DaemonAddress daemon, BlobKind kind, std::string name,
                                  std::optional<std::string> edition);

}  // namespace shoal::app

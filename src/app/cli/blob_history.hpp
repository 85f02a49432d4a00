// `shoal secret history|rollback` and `shoal config history|rollback`.
#pragma once

#include "io/async/async.hpp"
#include "model/objects/blob.hpp"

namespace shoal::app {

// Lists the contents that are kept, without showing any.
Async<Result<>> show_history(std::string socket, BlobKind kind, std::string name, bool json);

// `edition` is as the user typed it. Without one, it goes back to the content before the current one.
Async<Result<>> roll_back_content(std::string socket, BlobKind kind, std::string name,
                                  std::optional<std::string> edition);

}  // namespace shoal::app

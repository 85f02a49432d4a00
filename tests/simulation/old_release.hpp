// A daemon that passes for release 0.1.0, on a host that `runs_old_release`.
//
// It runs today's code, but announces no features. All that it sends, receives, stores or loads lacks the fields and
// the types of message that 0.1.0 does not know.
#pragma once

#include <string>
#include <string_view>

namespace shoal::simulation {

// A JSON document without the newer fields. Other text is left as it is.
std::string as_old_json(std::string_view text);

// The same for the frames of protocol/wire.hpp. Whatever does not start with a whole frame is left as it is.
std::string as_old_frames(std::string_view data);

}  // namespace shoal::simulation

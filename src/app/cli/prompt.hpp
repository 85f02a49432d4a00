// Asks the user of a command.
#pragma once

#include <string>

namespace shoal::app {

// The next line of standard input, without the space around it. Empty if there is none.
std::string ask(std::string_view question);

}  // namespace shoal::app

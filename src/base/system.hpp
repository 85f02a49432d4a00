// The operating system that this program was built for.
#pragma once

namespace shoal {

#ifdef _WIN32
inline constexpr bool is_windows = true;
#else
inline constexpr bool is_windows = false;
#endif

}  // namespace shoal

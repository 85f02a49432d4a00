// Clang and GCC mangle this one function's name differently, so Clang cannot find it in Debian's libfmt.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

template void fmt::detail::vformat_to<char>(buffer<char>&, string_view, format_args, locale_ref);

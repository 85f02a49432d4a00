// What the files that call Windows share. It includes Windows' own headers, so only *_windows.cpp may include it.
#pragma once

#include <winsock2.h>

#include <windows.h>

#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"

namespace shoal::io {

std::wstring widen(std::string_view utf8);
std::string narrow(std::wstring_view utf16);

[[nodiscard]] Failure fail_windows(std::string_view what, DWORD code = ::GetLastError());

struct CloseAny {
  void operator()(HANDLE handle) const {
    if (handle != INVALID_HANDLE_VALUE) ::CloseHandle(handle);
  }
};
using Handle = std::unique_ptr<void, CloseAny>;

// Gives SYSTEM and the administrators everything, others nothing, and passes that on to what is made inside.
SECURITY_ATTRIBUTES& for_administrators();

// Quoted so that the program's C runtime reads back exactly these arguments.
std::wstring command_line(const std::vector<std::string>& arguments);

}  // namespace shoal::io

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

// A function of a system DLL that some Windows, or Wine, may lack. An import of it would abort the program there.
template <class Function>
Result<Function*> find_function(const wchar_t* library, const char* name) {
  HMODULE loaded = ::LoadLibraryExW(library, nullptr, LOAD_LIBRARY_SEARCH_SYSTEM32);
  void* function = loaded != nullptr ? reinterpret_cast<void*>(::GetProcAddress(loaded, name)) : nullptr;
  if (function == nullptr) return fail(ErrorKind::unsupported, "this system lacks {} in {}", name, narrow(library));
  return reinterpret_cast<Function*>(function);
}

// From SDDL. It is never freed.
SECURITY_ATTRIBUTES make_security_attributes(const wchar_t* descriptor);

// Gives SYSTEM and the administrators everything, others nothing, and passes that on to what is made inside.
SECURITY_ATTRIBUTES& for_administrators();

// Quoted so that the program's C runtime reads back exactly these arguments.
std::wstring command_line(const std::vector<std::string>& arguments);

}  // namespace shoal::io

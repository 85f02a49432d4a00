#include "io/os/windows.hpp"

#include <sddl.h>

#include <system_error>

#include "base/text.hpp"

namespace shoal::io {

std::wstring widen(std::string_view utf8) {
  std::wstring wide(utf8.size(), L'\0');
  const int size = static_cast<int>(utf8.size());
  wide.resize(::MultiByteToWideChar(CP_UTF8, 0, utf8.data(), size, wide.data(), size));
  return wide;
}

std::string narrow(std::wstring_view utf16) {
  std::string text(3 * utf16.size(), '\0');
  text.resize(::WideCharToMultiByte(CP_UTF8, 0, utf16.data(), static_cast<int>(utf16.size()), text.data(),
                                    static_cast<int>(text.size()), nullptr, nullptr));
  return text;
}

Failure fail_windows(std::string_view what, DWORD code) {
  ErrorKind kind = ErrorKind::internal;
  if (code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND) kind = ErrorKind::not_found;
  if (code == ERROR_ACCESS_DENIED) kind = ErrorKind::forbidden;
  return fail(kind, "{}: {}", what, trim(std::system_category().message(static_cast<int>(code))));
}

SECURITY_ATTRIBUTES make_security_attributes(const wchar_t* descriptor) {
  SECURITY_ATTRIBUTES made{.nLength = sizeof made};
  expect(::ConvertStringSecurityDescriptorToSecurityDescriptorW(descriptor, SDDL_REVISION_1, &made.lpSecurityDescriptor,
                                                                nullptr) != 0,
         "Windows reads our access list");
  return made;
}

SECURITY_ATTRIBUTES& for_administrators() {
  static SECURITY_ATTRIBUTES attributes = make_security_attributes(L"O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)");
  return attributes;
}

// A backslash is special only in a run that ends at a quote.
std::wstring command_line(const std::vector<std::string>& arguments) {
  std::vector<std::string> words;
  for (const std::string& argument : arguments) {
    std::string& word = words.emplace_back();
    std::size_t backslashes = 0;
    for (const char c : argument) {
      if (c == '"') word.append(backslashes + 1, '\\');
      backslashes = c == '\\' ? backslashes + 1 : 0;
      word.push_back(c);
    }
    if (argument.empty() || argument.find_first_of(" \t\"") != std::string::npos)
      word = '"' + word.append(backslashes, '\\') + '"';
  }
  return widen(join(words, " "));
}

}  // namespace shoal::io

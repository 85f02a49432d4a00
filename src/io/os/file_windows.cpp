#include "io/os/windows.hpp"

#include <aclapi.h>
#include <dpapi.h>
#include <fcntl.h>
#include <io.h>
#include <share.h>
#include <sys/stat.h>

#include <array>
#include <filesystem>

#include "io/os/file.hpp"
#include "io/os/file_error.hpp"

namespace shoal::io {
namespace {

Handle open_file(const std::string& path, DWORD access, DWORD disposition, SECURITY_ATTRIBUTES* security = nullptr) {
  return Handle{::CreateFileW(widen(path).c_str(), access, FILE_SHARE_READ | FILE_SHARE_DELETE, security, disposition,
                              FILE_ATTRIBUTE_NORMAL, nullptr)};
}

// For SYSTEM, the administrators and the owner. A mode that lets others read adds ContainerUser (S-1-5-93-2-2), which
// is no account of the host.
SECURITY_ATTRIBUTES& access_list_for(std::uint32_t mode) {
  static SECURITY_ATTRIBUTES own = make_security_attributes(L"D:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;FA;;;S-1-3-4)");
  static SECURITY_ATTRIBUTES shared =
      make_security_attributes(L"D:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;FA;;;S-1-3-4)(A;;FR;;;S-1-5-93-2-2)");
  return (mode & 0004) != 0 ? shared : own;
}

Result<> write_file(const std::string& path, std::string_view data, const FileOptions& options) {
  ::DeleteFileW(widen(path).c_str());  // A file that exists would keep its access list.
  const Handle file = open_file(path, GENERIC_WRITE, CREATE_NEW, &access_list_for(options.mode));
  DWORD written = 0;
  const bool is_written =
      file.get() != INVALID_HANDLE_VALUE &&
      ::WriteFile(file.get(), data.data(), static_cast<DWORD>(data.size()), &written, nullptr) != 0 &&
      written == data.size() && (!options.durable || ::FlushFileBuffers(file.get()) != 0);
  if (!is_written) return fail_windows("writing " + path);
  return {};
}

DATA_BLOB blob_of(std::string& bytes) {
  return {static_cast<DWORD>(bytes.size()), reinterpret_cast<BYTE*>(bytes.data())};
}

std::string take(const DATA_BLOB& blob) {
  std::string bytes{reinterpret_cast<const char*>(blob.pbData), blob.cbData};
  ::LocalFree(blob.pbData);
  return bytes;
}

bool runs_this_process(PSID account) {
  HANDLE opened = nullptr;
  if (::OpenProcessToken(::GetCurrentProcess(), TOKEN_QUERY, &opened) == 0) return false;
  const Handle token{opened};
  alignas(TOKEN_USER) std::array<BYTE, sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE> user{};
  DWORD size = 0;
  return ::GetTokenInformation(token.get(), TokenUser, user.data(), user.size(), &size) != 0 &&
         ::EqualSid(account, reinterpret_cast<const TOKEN_USER*>(user.data())->User.Sid) != 0;
}

bool is_administrator(PSID account) {
  return ::IsWellKnownSid(account, WinLocalSystemSid) != 0 ||
         ::IsWellKnownSid(account, WinBuiltinAdministratorsSid) != 0 || runs_this_process(account);
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) ::_close(fd_);
}

Result<std::string> read_file(const std::string& path) {
  const Handle file = open_file(path, GENERIC_READ, OPEN_EXISTING);
  if (file.get() == INVALID_HANDLE_VALUE) return fail_windows("opening " + path);
  std::string data;
  std::array<char, 16384> buffer{};
  DWORD size = 0;
  while (::ReadFile(file.get(), buffer.data(), buffer.size(), &size, nullptr) != 0) {
    if (size == 0) return data;
    data.append(buffer.data(), size);
  }
  return fail_windows("reading " + path);
}

Result<> rename_durably(const std::string& from, const std::string& to) {
  if (::MoveFileExW(widen(from).c_str(), widen(to).c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) == 0)
    return fail_windows("renaming " + from);
  return {};
}

// The owner and the group mean nothing here.
Result<> replace_file(const std::string& path, std::string_view data, const FileOptions& options) {
  const std::string draft = path + ".new";
  auto replaced = write_file(draft, data, options);
  const DWORD flags = MOVEFILE_REPLACE_EXISTING | (options.durable ? MOVEFILE_WRITE_THROUGH : 0);
  if (replaced && ::MoveFileExW(widen(draft).c_str(), widen(path).c_str(), flags) == 0)
    replaced = fail_windows("replacing " + path);
  if (!replaced) ::DeleteFileW(widen(draft).c_str());
  return replaced;
}

// DPAPI uses the machine's scope, since the service and an administrator's console run as different users.
Result<> replace_secret_file(const std::string& path, std::string_view data) {
  std::string plain{data};
  DATA_BLOB in = blob_of(plain);
  DATA_BLOB out{};
  if (::CryptProtectData(&in, L"Shoal", nullptr, nullptr, nullptr,
                         CRYPTPROTECT_LOCAL_MACHINE | CRYPTPROTECT_UI_FORBIDDEN, &out) == 0)
    return fail_windows("protecting " + path);
  return replace_file(path, take(out), {.durable = true});
}

Result<std::string> read_secret_file(const std::string& path) {
  auto sealed = read_file(path);
  if (!sealed) return sealed;
  DATA_BLOB in = blob_of(*sealed);
  DATA_BLOB out{};
  if (::CryptUnprotectData(&in, nullptr, nullptr, nullptr, nullptr, CRYPTPROTECT_UI_FORBIDDEN, &out) != 0)
    return take(out);
  return fail(ErrorKind::invalid, "{} is damaged, or from another machine", path);
}

Result<> make_dir(const std::string& path, std::uint32_t /*mode*/) {
  std::error_code error;
  std::filesystem::create_directories(std::filesystem::absolute(path, error).parent_path(), error);
  const std::wstring wide = widen(path);
  if (::CreateDirectoryW(wide.c_str(), &for_administrators()) != 0) return {};
  if (::GetLastError() != ERROR_ALREADY_EXISTS) return fail_windows("making the folder " + path);

  // Any user may make a directory in ProgramData, and could have left anything in it.
  PSID owner = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  DWORD code = ::GetNamedSecurityInfoW(wide.c_str(), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, nullptr,
                                       nullptr, nullptr, &descriptor);
  if (code != ERROR_SUCCESS) return fail_windows("reading the owner of " + path, code);
  const bool is_trusted = is_administrator(owner);
  ::LocalFree(descriptor);
  if (!is_trusted)
    return fail(ErrorKind::forbidden, "{} does not belong to an administrator; remove it, or choose another", path);

  PACL access = nullptr;
  BOOL ignored = FALSE;
  ::GetSecurityDescriptorDacl(for_administrators().lpSecurityDescriptor, &ignored, &access, &ignored);
  code = ::SetNamedSecurityInfoW(widen(path).data(), SE_FILE_OBJECT,
                                 DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION, nullptr, nullptr,
                                 access, nullptr);
  if (code != ERROR_SUCCESS) return fail_windows("restricting " + path, code);
  return {};
}

Result<> make_empty_dir(const std::string& path) {
  const auto removed = remove_all(path);
  return removed ? make_dir(path) : removed;
}

Result<> make_memory_dir(const std::string& path) { return make_dir(path); }

Result<> remove_memory_dir(const std::string& path) { return remove_all(path); }

bool exists(const std::string& path) { return ::GetFileAttributesW(widen(path).c_str()) != INVALID_FILE_ATTRIBUTES; }

// Windows uses named pipes instead of socket files, and a pipe disappears with its server.
bool is_socket(const std::string& /*path*/) { return false; }

Result<Fd> lock_file(const std::string& path) {
  Fd file{::_wsopen(widen(path).c_str(), _O_RDWR | _O_CREAT | _O_NOINHERIT, _SH_DENYRW, _S_IREAD | _S_IWRITE)};
  if (file) return file;
  if (::GetLastError() == ERROR_SHARING_VIOLATION) return fail(ErrorKind::conflict, "another process holds {}", path);
  return fail_file("locking", path);
}

}  // namespace shoal::io

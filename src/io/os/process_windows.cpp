// A Windows node has neither a router nor etcd, so it starts nothing that lasts.
#include "io/os/windows.hpp"

#include <shellapi.h>
#include <shlobj.h>

#include <array>

#include "io/os/child_process.hpp"
#include "io/os/mounts.hpp"
#include "io/os/process.hpp"

namespace shoal::io {
namespace {

// A program that writes more than this blocks, and is killed at its limit.
constexpr DWORD largest_output = 1 << 16;

std::string drain(HANDLE pipe) {
  DWORD size = 0;
  if (::PeekNamedPipe(pipe, nullptr, 0, nullptr, &size, nullptr) == 0 || size == 0) return "";
  std::string output(size, '\0');
  ::ReadFile(pipe, output.data(), size, &size, nullptr);
  return output.substr(0, size);
}

}  // namespace

// Only from the system's directory: the PATH may hold directories that any user can write to.
std::optional<std::string> find_program(std::string_view name) {
  std::array<wchar_t, MAX_PATH> dir{};
  ::GetSystemDirectoryW(dir.data(), dir.size());
  const std::string path = fmt::format("{}\\{}.exe", narrow(dir.data()), name);
  if (::GetFileAttributesW(widen(path).c_str()) == INVALID_FILE_ATTRIBUTES) return std::nullopt;
  return path;
}

Result<Finished> run_program(const std::vector<std::string>& arguments, Duration limit, std::string_view input) {
  expect(input.empty(), "no program is given input on Windows");
  const auto program = find_program(arguments.front());
  if (!program) return fail(ErrorKind::not_found, "{} is not installed", arguments.front());
  SECURITY_ATTRIBUTES inherited{sizeof inherited, nullptr, TRUE};
  std::array<HANDLE, 2> ends{};
  if (::CreatePipe(&ends[0], &ends[1], &inherited, largest_output) == 0) return fail_windows("making a pipe");
  const Handle reading{ends[0]};
  const Handle writing{ends[1]};

  // Sockets are inheritable by default, and a child that held one would keep its port taken.
  SIZE_T size = 0;
  ::InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<char> attributes(size);
  STARTUPINFOEXW start{
      {.cb = sizeof start, .dwFlags = STARTF_USESTDHANDLES, .hStdOutput = ends[1], .hStdError = ends[1]},
      reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(attributes.data())};
  ::InitializeProcThreadAttributeList(start.lpAttributeList, 1, 0, &size);
  ::UpdateProcThreadAttribute(start.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &ends[1], sizeof(HANDLE),
                              nullptr, nullptr);
  PROCESS_INFORMATION started{};
  const BOOL is_started =
      ::CreateProcessW(widen(*program).c_str(), command_line(arguments).data(), nullptr, nullptr, TRUE,
                       EXTENDED_STARTUPINFO_PRESENT | CREATE_NO_WINDOW, nullptr, nullptr, &start.StartupInfo, &started);
  const DWORD code = ::GetLastError();
  ::DeleteProcThreadAttributeList(start.lpAttributeList);
  if (is_started == 0) return fail_windows("starting " + *program, code);
  const Handle process{started.hProcess};
  const Handle thread{started.hThread};

  if (::WaitForSingleObject(process.get(), static_cast<DWORD>(limit / 1ms)) != WAIT_OBJECT_0) {
    ::TerminateProcess(process.get(), 1);
    return fail(ErrorKind::timed_out, "{} took longer than {}", arguments.front(), format_duration(limit));
  }
  DWORD exit_code = 0;
  ::GetExitCodeProcess(process.get(), &exit_code);
  return Finished{static_cast<int>(exit_code), drain(reading.get())};
}

Result<std::unique_ptr<Child>> Child::start(std::vector<std::string> arguments, const std::string& /*dir*/,
                                            std::vector<std::string> /*environment*/) {
  return fail(ErrorKind::unsupported, "Shoal does not run {} on Windows", arguments.front());
}

Child::~Child() = default;

// A container opens a named pipe by name, so it reaches a new daemon's pipe without a remount.
Result<> renew_socket_mount(const SocketMount& /*mount*/, const std::string& /*socket*/) { return {}; }

std::string own_program() {
  std::wstring path(32768, L'\0');
  path.resize(::GetModuleFileNameW(nullptr, path.data(), static_cast<DWORD>(path.size())));
  return narrow(path);
}

std::vector<std::string> own_arguments(int /*argc*/, char** /*argv*/) {
  int count = 0;
  wchar_t** words = ::CommandLineToArgvW(::GetCommandLineW(), &count);
  std::vector<std::string> arguments;
  for (int i = 1; i < count; ++i) arguments.push_back(narrow(words[i]));
  ::LocalFree(static_cast<void*>(words));
  return arguments;
}

bool is_root() { return ::IsUserAnAdmin() != 0; }

// Windows has neither a limit on sockets to lift, nor SIGPIPE.
void prepare_for_serving() {}

}  // namespace shoal::io

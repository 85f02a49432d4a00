#include "io/os/windows.hpp"

#include <aclapi.h>
#include <shlobj.h>
#include <winsvc.h>

#include <array>
#include <csignal>

#include "app/platform.hpp"
#include "base/log.hpp"
#include "io/os/file.hpp"
#include "io/os/process.hpp"
#include "network/relay/hns.hpp"

namespace shoal::app {
namespace {

constexpr const wchar_t* service_name = L"shoal";
constexpr DWORD restart_delay_ms = 5000;
constexpr DWORD stop_limit_ms = 30000;

struct CloseService {
  void operator()(SC_HANDLE handle) const { ::CloseServiceHandle(handle); }
};
using ServiceHandle = std::unique_ptr<std::remove_pointer_t<SC_HANDLE>, CloseService>;

Result<ServiceHandle> open_service_manager() {
  ServiceHandle manager{::OpenSCManagerW(nullptr, nullptr, SC_MANAGER_CREATE_SERVICE)};
  if (!manager) return io::fail_windows("opening the service manager, which needs an administrator");
  return manager;
}

// These are global because the service manager calls plain functions, with no context.
std::function<Result<>()> the_daemon;
SERVICE_STATUS_HANDLE the_status = nullptr;

void report(DWORD state, int exit_code = 0) {
  SERVICE_STATUS status{.dwServiceType = SERVICE_WIN32_OWN_PROCESS, .dwCurrentState = state};
  if (state == SERVICE_RUNNING) status.dwControlsAccepted = SERVICE_ACCEPT_STOP | SERVICE_ACCEPT_SHUTDOWN;
  if (state == SERVICE_STOP_PENDING) status.dwWaitHint = stop_limit_ms;
  if (exit_code != 0) status.dwWin32ExitCode = ERROR_SERVICE_SPECIFIC_ERROR;
  status.dwServiceSpecificExitCode = static_cast<DWORD>(exit_code);
  ::SetServiceStatus(the_status, &status);
}

DWORD WINAPI obey(DWORD control, DWORD /*event*/, void* /*data*/, void* /*context*/) {
  if (control == SERVICE_CONTROL_INTERROGATE) return NO_ERROR;
  if (control != SERVICE_CONTROL_STOP && control != SERVICE_CONTROL_SHUTDOWN) return ERROR_CALL_NOT_IMPLEMENTED;
  report(SERVICE_STOP_PENDING);
  std::raise(SIGTERM);
  return NO_ERROR;
}

void WINAPI service_main(DWORD /*count*/, wchar_t** /*arguments*/) {
  the_status = ::RegisterServiceCtrlHandlerExW(service_name, obey, nullptr);
  report(SERVICE_RUNNING);
  const Result<> outcome = the_daemon();
  if (!outcome) log::error("{}", outcome.error().message);
  report(SERVICE_STOPPED, outcome ? EXIT_SUCCESS : EXIT_FAILURE);
}

std::string program_data() {
  std::array<wchar_t, MAX_PATH> dir{};
  const HRESULT found = ::SHGetFolderPathW(nullptr, CSIDL_COMMON_APPDATA, nullptr, SHGFP_TYPE_CURRENT, dir.data());
  return SUCCEEDED(found) ? io::narrow(dir.data()) : R"(C:\ProgramData)";
}

}  // namespace

const Defaults& defaults() {
  static const Defaults values{program_data() + R"(\Shoal)", "//./pipe/shoal", "npipe:////./pipe/docker_engine",
                               "relay"};
  return values;
}

void announce_readiness() {}

// The run directory outlasts a reboot here, but a volatile registry key does not.
bool is_first_daemon_since_boot(const std::string& /*lock*/) {
  HKEY key = nullptr;
  DWORD disposition = 0;
  if (::RegCreateKeyExW(HKEY_LOCAL_MACHINE, LR"(SOFTWARE\ShoalHasRun)", 0, nullptr, REG_OPTION_VOLATILE, KEY_READ,
                        nullptr, &key, &disposition) != ERROR_SUCCESS)
    return false;
  ::RegCloseKey(key);
  return disposition == REG_CREATED_NEW_KEY;
}

// Release 0.1 kept no task files on a Windows host.
Result<> move_task_files(const std::string& /*from*/, const std::string& /*to*/) { return {}; }

Result<> register_service(std::vector<std::string> arguments) {
  const auto manager = open_service_manager();
  if (!manager) return propagate(manager);
  arguments.insert(arguments.begin(), io::own_program());
  const ServiceHandle service{::CreateServiceW(
      manager->get(), service_name, L"Shoal", SERVICE_ALL_ACCESS, SERVICE_WIN32_OWN_PROCESS, SERVICE_AUTO_START,
      SERVICE_ERROR_NORMAL, io::command_line(arguments).c_str(), nullptr, nullptr, nullptr, nullptr, nullptr)};
  if (!service && ::GetLastError() == ERROR_SERVICE_EXISTS)
    return fail(ErrorKind::conflict, "the service exists already; run `shoal daemon --unregister-service` first");
  if (!service) return io::fail_windows("creating the service");
  SC_ACTION restart{SC_ACTION_RESTART, restart_delay_ms};  // The last action is repeated for every later failure.
  SERVICE_FAILURE_ACTIONSW actions{.dwResetPeriod = INFINITE, .cActions = 1, .lpsaActions = &restart};
  SERVICE_FAILURE_ACTIONS_FLAG also_after_an_error{TRUE};
  if (::ChangeServiceConfig2W(service.get(), SERVICE_CONFIG_FAILURE_ACTIONS, &actions) == 0 ||
      (::ChangeServiceConfig2W(service.get(), SERVICE_CONFIG_FAILURE_ACTIONS_FLAG, &also_after_an_error) == 0 &&
       ::GetLastError() != ERROR_INVALID_LEVEL))  // Wine knows no such setting.
    return io::fail_windows("having the service restarted after a failure");
  return {};
}

Result<> unregister_service() {
  const auto manager = open_service_manager();
  if (!manager) return propagate(manager);
  const ServiceHandle service{::OpenServiceW(manager->get(), service_name, SERVICE_STOP | DELETE)};
  if (!service) return io::fail_windows("opening the service");
  SERVICE_STATUS status{};
  ::ControlService(service.get(), SERVICE_CONTROL_STOP, &status);  // It may not be running.
  if (::DeleteService(service.get()) == 0) return io::fail_windows("deleting the service");
  return {};
}

Result<> run_service(const std::string& data_dir, std::function<Result<>()> daemon) {
  if (auto made = io::make_dir(data_dir); !made) return made;
  if (auto opened = log::use_file(data_dir + "/shoal.log"); !opened) return opened;
  the_daemon = std::move(daemon);
  std::wstring name = service_name;
  const std::array<SERVICE_TABLE_ENTRYW, 2> services{{{name.data(), service_main}, {}}};
  if (::StartServiceCtrlDispatcherW(services.data()) == 0)
    return io::fail_windows("--run-service is for the service manager; use --register-service");
  return {};
}

// GetVersionEx would give an older version to a program without a manifest.
Result<std::string> describe_windows() {
  if (const auto wine_version = io::find_function<const char*()>(L"ntdll.dll", "wine_get_version"))
    return fmt::format("Wine {}", (*wine_version)());
  const auto get_version = io::find_function<LONG WINAPI(OSVERSIONINFOW*)>(L"ntdll.dll", "RtlGetVersion");
  if (!get_version) return propagate(get_version);
  OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof version};
  (*get_version)(&version);
  return fmt::format("Windows {}.{}.{}", version.dwMajorVersion, version.dwMinorVersion, version.dwBuildNumber);
}

Result<> check_is_for_administrators(const std::string& path) {
  const io::Handle object{::CreateFileW(io::widen(path).c_str(), READ_CONTROL, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                        nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr)};
  if (object.get() == INVALID_HANDLE_VALUE) return io::fail_windows("opening " + path);
  PACL access = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  const DWORD code = ::GetSecurityInfo(object.get(), SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, nullptr, nullptr,
                                       &access, nullptr, &descriptor);
  if (code != ERROR_SUCCESS) return io::fail_windows("reading the access list of " + path, code);
  const std::unique_ptr<void, decltype(&::LocalFree)> owner{descriptor, ::LocalFree};
  bool is_restricted = access != nullptr;
  void* entry = nullptr;
  for (DWORD i = 0; is_restricted && ::GetAce(access, i, &entry) != 0; ++i) {
    PSID account = &static_cast<ACCESS_ALLOWED_ACE*>(entry)->SidStart;
    is_restricted = ::IsWellKnownSid(account, WinLocalSystemSid) != 0 ||
                    ::IsWellKnownSid(account, WinBuiltinAdministratorsSid) != 0;
  }
  return is_restricted ? Result<>{} : fail(ErrorKind::forbidden, "{} is open to other accounts", path);
}

Result<std::size_t> count_hns_load_balancers() {
  const auto lists = network::call_hns("GET", "/policylists/");
  if (!lists) return propagate(lists);
  return lists->items().size();
}

}  // namespace shoal::app

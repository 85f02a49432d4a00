#include "io/os/windows.hpp"

#include <shlobj.h>
#include <winsvc.h>

#include <array>
#include <csignal>
#include <cstdio>

#include "app/platform.hpp"
#include "base/log.hpp"
#include "io/os/file.hpp"
#include "io/os/process.hpp"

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

// Windows nodes keep no task files on the host: secrets and configs are copied into each container.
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
  const std::wstring path = io::widen(data_dir + "/shoal.log");
  ::MoveFileExW(path.c_str(), (path + L".1").c_str(), MOVEFILE_REPLACE_EXISTING);
  std::FILE* file = ::_wfopen(path.c_str(), L"w");
  if (file == nullptr) return fail_errno("opening the log in " + data_dir);
  log::use_file(file);
  the_daemon = std::move(daemon);
  std::wstring name = service_name;
  const std::array<SERVICE_TABLE_ENTRYW, 2> services{{{name.data(), service_main}, {}}};
  if (::StartServiceCtrlDispatcherW(services.data()) == 0)
    return io::fail_windows("--run-service is for the service manager; use --register-service");
  return {};
}

}  // namespace shoal::app

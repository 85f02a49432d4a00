#include "io/os/windows.hpp"

#include <objbase.h>
#undef interface  // COM's word for `struct`.

#include "network/relay/hns.hpp"

namespace shoal::network {

Result<Json> call_hns(std::string_view method, std::string_view path, const Json& request) {
  using HnsCall = HRESULT WINAPI(const wchar_t*, const wchar_t*, const wchar_t*, wchar_t**);
  const auto call = io::find_function<HnsCall>(L"vmcompute.dll", "HNSCall");
  if (!call) return propagate(call);
  const std::string what = fmt::format("HNS {} {}", method, path);
  wchar_t* text = nullptr;
  const HRESULT code = (*call)(io::widen(method).c_str(), io::widen(path).c_str(),
                               io::widen(request.is_null() ? "" : request.dump()).c_str(), &text);
  const std::unique_ptr<void, decltype(&::CoTaskMemFree)> owner{text, ::CoTaskMemFree};
  if (FAILED(code) || text == nullptr) return io::fail_windows(what, static_cast<DWORD>(code));
  const auto reply = Json::parse(io::narrow(text));
  if (!reply) return propagate(reply, what);
  if (!(*reply)["Success"].boolean()) return fail(ErrorKind::internal, "{}: {}", what, (*reply)["Error"].string());
  return (*reply)["Output"];
}

}  // namespace shoal::network

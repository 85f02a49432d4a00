// vmcompute.dll for Wine, which has none. It passes each call of HNS on to the lab's stand-in, on a loopback port.

#include <winsock2.h>

#include <objbase.h>

#include <array>
#include <string>

namespace {

constexpr u_short stand_in_port = 2374;

std::string ask_stand_in(const std::string& request) {
  const SOCKET connection = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(stand_in_port)};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  std::string reply;
  if (connect(connection, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    send(connection, request.data(), static_cast<int>(request.size()), 0);
    shutdown(connection, SD_SEND);
    std::array<char, 4096> buffer{};
    for (int size = 0; (size = recv(connection, buffer.data(), buffer.size(), 0)) > 0;)
      reply.append(buffer.data(), size);
  }
  closesocket(connection);
  return reply;
}

}  // namespace

// All texts are ASCII here.
extern "C" __declspec(dllexport) HRESULT WINAPI HNSCall(const wchar_t* method, const wchar_t* path,
                                                        const wchar_t* request, wchar_t** response) {
  const std::wstring call = std::wstring{method} + L" " + path + L" " + request;
  const std::string reply = ask_stand_in({call.begin(), call.end()});
  if (reply.empty()) return E_FAIL;
  *response = static_cast<wchar_t*>(CoTaskMemAlloc((reply.size() + 1) * sizeof(wchar_t)));
  std::copy(reply.c_str(), reply.c_str() + reply.size() + 1, *response);
  return S_OK;
}

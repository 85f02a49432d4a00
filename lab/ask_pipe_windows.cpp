// ask_pipe PIPE: writes its input to a named pipe, and prints the start of the reply. Only a Windows program can.

#include <windows.h>

#include <array>

int main(int /*argc*/, char** argv) {
  HANDLE pipe = CreateFileA(argv[1], GENERIC_READ | GENERIC_WRITE, 0, nullptr, OPEN_EXISTING, 0, nullptr);
  std::array<char, 4096> buffer{};
  DWORD size = 0;
  const bool has_reply = ReadFile(GetStdHandle(STD_INPUT_HANDLE), buffer.data(), buffer.size(), &size, nullptr) != 0 &&
                         WriteFile(pipe, buffer.data(), size, &size, nullptr) != 0 &&
                         ReadFile(pipe, buffer.data(), buffer.size(), &size, nullptr) != 0;
  return has_reply && WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), buffer.data(), size, &size, nullptr) != 0 ? 0 : 1;
}

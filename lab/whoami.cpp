// The lab's workload: answers HTTP and UDP on port 80 with its host name and the address of whoever asked.

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

constexpr in_port_t port = 80;

int must(int result, const char* call) {
  if (result >= 0) return result;
  std::perror(call);
  std::_Exit(EXIT_FAILURE);
}

int bound_socket(int type) {
  const int fd = must(socket(AF_INET, type, 0), "socket");
  const int on = 1;
  must(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
  const sockaddr_in any{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {}, .sin_zero = {}};
  must(bind(fd, reinterpret_cast<const sockaddr*>(&any), sizeof any), "bind");
  return fd;
}

std::string answer_for(const sockaddr_in& client) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  std::array<char, INET_ADDRSTRLEN> address{};
  inet_ntop(AF_INET, &client.sin_addr, address.data(), address.size());
  return std::string(R"({"host": ")") + host.data() + R"(", "client": ")" + address.data() + "\"}\n";
}

// Closing a socket that holds unread data resets the connection, so the request has to be read to its end.
std::string read_request(int connection) {
  std::string request;
  std::array<char, 4096> buffer{};
  while (!request.contains("\r\n\r\n")) {
    const ssize_t count = recv(connection, buffer.data(), buffer.size(), 0);
    if (count <= 0) return "";
    request.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return request;
}

void serve_http(int connection, sockaddr_in client) {
  if (const std::string request = read_request(connection); !request.empty()) {
    if (request.starts_with("GET /slow ")) std::this_thread::sleep_for(std::chrono::milliseconds{1500});
    const std::string body = answer_for(client);
    std::string reply = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json\r\n";
    reply += "Content-Length: " + std::to_string(body.size()) + "\r\n\r\n" + body;
    send(connection, reply.data(), reply.size(), MSG_NOSIGNAL);
  }
  close(connection);
}

void serve_udp(int udp) {
  while (true) {
    sockaddr_in client{};
    socklen_t size = sizeof client;
    if (recvfrom(udp, nullptr, 0, 0, reinterpret_cast<sockaddr*>(&client), &size) < 0) continue;
    const std::string reply = answer_for(client);
    sendto(udp, reply.data(), reply.size(), 0, reinterpret_cast<const sockaddr*>(&client), size);
  }
}

}  // namespace

int main() {
  // The first process of a container ignores every signal that it has no handler for.
  std::signal(SIGTERM, [](int) { std::_Exit(EXIT_SUCCESS); });

  std::thread(serve_udp, bound_socket(SOCK_DGRAM)).detach();
  const int listener = bound_socket(SOCK_STREAM);
  must(listen(listener, SOMAXCONN), "listen");
  while (true) {
    sockaddr_in client{};
    socklen_t size = sizeof client;
    const int connection = accept(listener, reinterpret_cast<sockaddr*>(&client), &size);
    if (connection >= 0) std::thread(serve_http, connection, client).detach();
  }
}

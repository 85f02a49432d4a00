#include "network/linux/kernel/netlink.hpp"

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <system_error>

namespace shoal::network::netlink {
namespace {

constexpr timeval reply_timeout{.tv_sec = 30};
constexpr std::size_t max_datagram_size = 32768;  // The kernel fills no more than this with a list.

Failure failure(std::string_view what, int error) {
  ErrorKind kind = ErrorKind::internal;
  if (error == EEXIST || error == EADDRINUSE) kind = ErrorKind::conflict;
  if (error == ENOENT || error == ENODEV || error == ESRCH) kind = ErrorKind::not_found;
  return fail(kind, "{}: {}", what, std::generic_category().message(error));
}

std::string_view payload(const nlmsghdr* message) {
  return {static_cast<const char*>(nlmsg_data(message)), static_cast<std::size_t>(nlmsg_datalen(message))};
}

// NLMSG_DONE and NLMSG_ERROR both start with the error code of the request.
Result<> outcome(const nlmsghdr* last, bool interrupted, std::string_view what) {
  if (const int error = -Attributes::read<int>(payload(last)).value_or(0); error != 0) return failure(what, error);
  if (interrupted) return fail(ErrorKind::unavailable, "{}: the list kept changing", what);
  return {};
}

void expect_room(bool had_room) { expect(had_room, "a netlink request fits in a page"); }

}  // namespace

Request::Request(int type, int flags) : message_(nlmsg_alloc_simple(type, flags), nlmsg_free) {
  expect_room(message_ != nullptr);
}

Request& Request::append(const void* data, std::size_t size) {
  void* room = nlmsg_reserve(message_.get(), size, NLMSG_ALIGNTO);
  expect_room(room != nullptr);
  std::memcpy(room, data, size);
  return *this;
}

Request& Request::put_bytes(int attribute, const void* data, std::size_t size) {
  expect_room(nla_put(message_.get(), attribute, static_cast<int>(size), data) == 0);
  return *this;
}

Request& Request::put_text(int attribute, std::string_view text) {
  return put_bytes(attribute, std::string{text}.c_str(), text.size() + 1);
}

Request& Request::begin(int attribute) {
  open_.push_back(nla_nest_start(message_.get(), attribute));
  expect_room(open_.back() != nullptr);
  return *this;
}

Request& Request::end() {
  expect_room(nla_nest_end(message_.get(), open_.back()) == 0);
  open_.pop_back();
  return *this;
}

std::string_view Attributes::find(int attribute) const {
  const nlattr* found =
      nla_find(reinterpret_cast<const nlattr*>(bytes_.data()), static_cast<int>(bytes_.size()), attribute);
  if (found == nullptr) return {};
  return {static_cast<const char*>(nla_data(found)), static_cast<std::size_t>(nla_len(found))};
}

std::string Attributes::text(int attribute) const {
  const std::string_view terminated = find(attribute);
  return std::string{terminated.substr(0, terminated.find('\0'))};
}

Socket::Socket(nl_sock* socket) : socket_(socket, nl_socket_free) {}

Result<Socket> Socket::open(int protocol, std::initializer_list<int> groups) {
  Socket opened{nl_socket_alloc()};
  nl_sock* socket = opened.socket_.get();
  int error = socket != nullptr ? nl_connect(socket, protocol) : -NLE_NOMEM;
  for (const int group : groups) {
    if (error == 0) error = nl_socket_add_membership(socket, group);
  }
  if (error != 0) return fail(ErrorKind::internal, "opening a netlink socket: {}", nl_geterror(error));
  if (::setsockopt(nl_socket_get_fd(socket), SOL_SOCKET, SO_RCVTIMEO, &reply_timeout, sizeof reply_timeout) != 0) {
    return fail_errno("opening a netlink socket");
  }
  return opened;
}

Result<> Socket::send(const Request& request, std::string_view what) {
  return exchange(request, what, [](std::string_view /*reply*/) {});
}

Result<> Socket::exchange(const Request& request, std::string_view what,
                          const std::function<void(std::string_view)>& take) {
  const std::uint32_t sequence = nlmsg_hdr(request.message_.get())->nlmsg_seq = nl_socket_use_seq(socket_.get());
  if (const int sent = nl_send_auto(socket_.get(), request.message_.get()); sent < 0) {
    return fail(ErrorKind::internal, "{}: {}", what, nl_geterror(sent));
  }
  // libnl's own receiving would fold the kernel's errors into a few codes, so that a taken port reads "Object exists".
  alignas(nlmsghdr) std::array<char, max_datagram_size> buffer;
  bool interrupted = false;
  while (true) {
    int left = static_cast<int>(::recv(nl_socket_get_fd(socket_.get()), buffer.data(), buffer.size(), 0));
    if (left < 0 && errno != EINTR) return failure(what, errno);
    for (auto* reply = reinterpret_cast<nlmsghdr*>(buffer.data()); nlmsg_ok(reply, left);
         reply = nlmsg_next(reply, &left)) {
      if (reply->nlmsg_seq != sequence) continue;
      interrupted = interrupted || (reply->nlmsg_flags & NLM_F_DUMP_INTR) != 0;
      if (reply->nlmsg_type == NLMSG_DONE || reply->nlmsg_type == NLMSG_ERROR) return outcome(reply, interrupted, what);
      take(payload(reply));
    }
  }
}

bool Socket::drain_notifications() {
  bool has_notifications = false;
  // ENOBUFS means that notifications overflowed the socket's buffer.
  while (::recv(nl_socket_get_fd(socket_.get()), nullptr, 0, MSG_DONTWAIT | MSG_TRUNC) >= 0 || errno == ENOBUFS) {
    has_notifications = true;
  }
  return has_notifications;
}

}  // namespace shoal::network::netlink

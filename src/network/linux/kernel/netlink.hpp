// Netlink requests and replies, over libnl. Every call blocks.
//
// What is already there or in use fails as `conflict`, and what is missing as `not_found`.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/error.hpp"

struct nl_msg;
struct nl_sock;
struct nlattr;

namespace shoal::network::netlink {

template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

class Request {
 public:
  template <Plain Header>
  Request(int type, int flags, const Header& header) : Request{type, flags} {
    append(&header, sizeof header);
  }

  template <Plain T>
  Request& put(int attribute, const T& value) {
    return put_bytes(attribute, &value, sizeof value);
  }
  Request& put_text(int attribute, std::string_view text);

  // What is put between these two is nested in the attribute.
  Request& begin(int attribute);
  Request& end();

  Request& append(const void* data, std::size_t size);

 private:
  friend class Socket;
  Request(int type, int flags);
  Request& put_bytes(int attribute, const void* data, std::size_t size);

  std::unique_ptr<nl_msg, void (*)(nl_msg*)> message_;
  std::vector<nlattr*> open_;
};

// A run of attributes. It points into the reply.
class Attributes {
 public:
  explicit Attributes(std::string_view bytes) : bytes_(bytes) {}

  template <Plain T>
  std::optional<T> get(int attribute) const {
    return read<T>(find(attribute));
  }
  std::string text(int attribute) const;
  Attributes nested(int attribute) const { return Attributes{find(attribute)}; }

  template <Plain T>
  static std::optional<T> read(std::string_view bytes) {
    if (bytes.size() < sizeof(T)) return std::nullopt;
    T value{};
    bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

 private:
  std::string_view find(int attribute) const;

  std::string_view bytes_;
};

// Belongs to the network namespace that the thread is in when it is opened.
class Socket {
 public:
  [[nodiscard]] static Result<Socket> open(int protocol, std::initializer_list<int> groups = {});

  // `what` names the request in an error.
  [[nodiscard]] Result<> send(const Request& request, std::string_view what);

  // The items that `parse` makes of the replies, each of which starts with a Header.
  template <Plain Header, class T>
  [[nodiscard]] Result<std::vector<T>> fetch(const Request& request, std::string_view what,
                                             std::optional<T> (*parse)(const Header&, const Attributes&)) {
    std::vector<T> items;
    const auto take = [&](std::string_view reply) {
      const auto header = Attributes::read<Header>(reply);
      if (auto item = header ? parse(*header, Attributes{reply.substr(sizeof(Header))}) : std::nullopt) {
        items.push_back(std::move(*item));
      }
    };
    for (int attempt = 1;; ++attempt) {
      const auto done = exchange(request, what, take);
      if (done) return items;
      if (!failed_with(done, ErrorKind::unavailable) || attempt == max_attempts) return propagate(done);
      items.clear();
    }
  }

  // Discards pending multicast notifications, and returns whether there were any.
  bool drain_notifications();

 private:
  static constexpr int max_attempts = 10;

  explicit Socket(nl_sock* socket);
  // A list that changed while it was read fails as `unavailable`.
  Result<> exchange(const Request& request, std::string_view what, const std::function<void(std::string_view)>& take);

  std::unique_ptr<nl_sock, void (*)(nl_sock*)> socket_;
};

}  // namespace shoal::network::netlink

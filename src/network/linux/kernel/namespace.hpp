// A network namespace that is mounted on a file, and so outlives the process.
#pragma once

#include <functional>

#include "io/os/file.hpp"

namespace shoal::network {

class Namespace {
 public:
  // Fails as `not_found` if none is mounted there.
  [[nodiscard]] static Result<Namespace> open(const std::string& path);
  [[nodiscard]] static Result<Namespace> open_or_create(const std::string& path);
  // The namespace itself ends once nothing uses it.
  [[nodiscard]] static Result<> remove(const std::string& path);

  // Creates a namespace that is not mounted, and so ends with this object.
  [[nodiscard]] static Result<Namespace> create_scratch();

  int descriptor() const { return file_.get(); }

  // Runs `call` with this thread inside the namespace. Sockets that it opens stay in the namespace.
  template <class Call>
  [[nodiscard]] std::invoke_result_t<Call> enter(Call call) const {
    std::invoke_result_t<Call> result = Failure{Error{}};
    if (const auto entered = run_inside([&] { result = call(); }); !entered) return propagate(entered);
    return result;
  }

 private:
  explicit Namespace(io::Fd file) : file_(std::move(file)) {}
  Result<> run_inside(const std::function<void()>& action) const;

  io::Fd file_;
};

// Sets a kernel parameter under /proc/sys/net, such as "ipv4/ip_forward", in the namespace that the thread is in.
struct Parameter {
  std::string name;
  int value = 0;
};
[[nodiscard]] Result<> set_parameters(const std::vector<Parameter>& parameters);

}  // namespace shoal::network

// A program that runs for as long as its owner wants, and never outlives this process.
#pragma once

#include <vector>

#include "io/net/stream.hpp"

namespace shoal::io {

class Child {
 public:
  // It runs in `dir`, with only the given NAME=VALUE pairs. One that is not on the PATH fails as `not_found`.
  // Call this from the control thread: the kernel ends the child with the thread that started it.
  [[nodiscard]] static Result<std::unique_ptr<Child>> start(std::vector<std::string> arguments, const std::string& dir,
                                                            std::vector<std::string> environment = {});

  Child(int process, StreamPtr output) : process_(process), output_(std::move(output)) {}
  // Kills the process, and waits briefly for it to exit.
  ~Child();

  // Its standard output and standard error together. It ends when the program does.
  Stream& output() const { return *output_; }

 private:
  int process_;
  StreamPtr output_;
};

}  // namespace shoal::io

// What tests of several folders share.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/error.hpp"
#include "io/async/job.hpp"
#include "io/os/file.hpp"

namespace shoal::testing {

// Runs a coroutine on the real loop, and fails the test rather than hang.
inline void run(Async<> test) {
  struct Guard {
    static Async<> watch() {
      co_await io::sleep_for(180s);
      ADD_FAILURE() << "the test did not finish";
    }
  };
  io::run(io::race(std::move(test), Guard::watch()));
}

class ScratchFolder {
 public:
  ScratchFolder() { expect(::mkdtemp(path_.data()) != nullptr, "there is a folder for temporary files"); }
  ~ScratchFolder() { std::ignore = io::remove_all(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = ::testing::TempDir() + "shoal-XXXXXX";
};

}  // namespace shoal::testing

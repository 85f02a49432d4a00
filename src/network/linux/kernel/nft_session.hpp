// Runs libnftables on a thread that has a descriptor table of its own. Every call blocks.
//
// The library waits with select(), and aborts the process if its socket's number is above 1023. In a table that
// holds nothing else the number is always low, however many files the rest of the daemon has open.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "base/error.hpp"

namespace shoal::network {

class NftSession {
 public:
  // For the network namespace that the calling thread is in.
  NftSession();
  ~NftSession();

  // Returns what the script printed. Only one thread may call at a time.
  [[nodiscard]] Result<std::string> run(const std::string& script);

 private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  const std::string* script_ = nullptr;  // Set until `reply_` has its outcome.
  Result<std::string> reply_;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace shoal::network

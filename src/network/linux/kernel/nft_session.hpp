// Runs libnftables on a thread that has a descriptor table of its own. Every call blocks.
//
// The library waits with select(), and aborts the process if its socket's number is above 1023. In a table that
// holds nothing else the number is always low, however many files the rest of the daemon has open.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "base/error.hpp"

struct nft_ctx;

namespace shoal::network {

class NftSession {
 public:
  // For the network namespace that the calling thread is in.
  NftSession();
  ~NftSession();

  // Returns what the script printed. Only one thread may call at a time.
  [[nodiscard]] Result<std::string> run(const std::string& script);
  // Frees what the library has kept from earlier scripts, which is megabytes. Says whether there was anything.
  bool release_memory();

 private:
  using Context = std::unique_ptr<nft_ctx, void (*)(nft_ctx*)>;

  void call(const std::function<void()>& work);
  Result<> open_context();
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* work_ = nullptr;  // Set until the thread has done it.
  Context context_;                              // Null until it is needed.
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace shoal::network

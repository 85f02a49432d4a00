#include "network/linux/kernel/nft_session.hpp"

#include <nftables/libnftables.h>
#include <sched.h>
#include <unistd.h>

#include "base/text.hpp"
#include "io/os/file.hpp"

namespace shoal::network {
namespace {

// Closing the copied descriptors releases none of the process's fcntl() locks, which belong to the original table.
Result<> take_empty_descriptor_table() {
  if (::unshare(CLONE_FILES) != 0) return fail_errno("giving nftables a descriptor table of its own");
  ::close(STDERR_FILENO + 1);  // The table may be full, and listing it takes a descriptor.
  const auto copies = io::list_dir("/proc/thread-self/fd");
  if (!copies) return propagate(copies);
  for (const std::string& name : *copies) {
    if (const int copy = parse_integer<int>(name).value_or(0); copy > STDERR_FILENO) ::close(copy);
  }
  return {};
}

Result<std::string> run_nft_script(nft_ctx* context, const std::string& script) {
  if (nft_run_cmd_from_buffer(context, script.c_str()) == 0) return nft_ctx_get_output_buffer(context);
  // Each nft error is a reason, the offending line and a line of markers. Later errors follow from the first.
  const auto [reason, rest] = cut(nft_ctx_get_error_buffer(context), '\n');
  constexpr std::size_t max_quote_size = 200;
  return fail(ErrorKind::internal, "nftables refused `{}`: {}",
              cut(rest.value_or(""), '\n').before.substr(0, max_quote_size), reason);
}

}  // namespace

NftSession::NftSession() : context_(nullptr, nft_ctx_free), thread_(&NftSession::serve, this) {}

NftSession::~NftSession() {
  release_memory();
  {
    const std::lock_guard lock{mutex_};
    is_closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

// The context is opened and freed while a caller waits, because libnftables' global tables allow one thread at a time.
Result<std::string> NftSession::run(const std::string& script) {
  Result<std::string> reply;
  call([&] {
    const auto opened = context_ ? Result<>{} : open_context();
    reply = opened ? run_nft_script(context_.get(), script) : propagate(opened);
  });
  return reply;
}

Result<> NftSession::open_context() {
  if (auto taken = take_empty_descriptor_table(); !taken) return taken;
  context_.reset(nft_ctx_new(NFT_CTX_DEFAULT));
  nft_ctx_buffer_output(context_.get());
  nft_ctx_buffer_error(context_.get());
  return {};
}

bool NftSession::release_memory() {
  if (!context_) return false;
  call([this] { context_.reset(); });
  return true;
}

void NftSession::call(const std::function<void()>& work) {
  std::unique_lock lock{mutex_};
  work_ = &work;
  changed_.notify_all();
  changed_.wait(lock, [this] { return work_ == nullptr; });
}

void NftSession::serve() {
  std::unique_lock lock{mutex_};
  while (true) {
    changed_.wait(lock, [this] { return is_closing_ || work_ != nullptr; });
    if (is_closing_) return;
    (*work_)();
    work_ = nullptr;
    changed_.notify_all();
  }
}

}  // namespace shoal::network

// A record on disk that says how far a change has come, so that the next daemon can finish it.
#pragma once

#include "base/versioned.hpp"
#include "io/async/worker.hpp"
#include "io/os/file.hpp"

namespace shoal::migration {

template <class T>
class Journal {
 public:
  Journal(std::string path, io::Worker& worker) : path_(std::move(path)), worker_(worker) {}

  // Without a file, the record keeps its default values.
  [[nodiscard]] Result<> load() {
    const auto text = io::read_secret_file(path_);
    if (failed_with(text, ErrorKind::not_found)) return {};
    auto record = text ? decode_versioned<T>(*text, format) : propagate(text);
    if (!record) return propagate(record, "cannot read " + path_);
    record_ = std::move(*record);
    return {};
  }

  const T& operator*() const { return record_; }
  const T* operator->() const { return &record_; }

  // The record changes only once it is durable.
  Async<Result<>> save(T record) {
    const auto write = [path = path_, text = encode_versioned(record, format)] {
      const auto made = io::make_dir(io::parent_dir(path));
      return made ? io::replace_secret_file(path, text) : made;
    };
    const Result<> saved = co_await worker_.run(write);
    if (saved) record_ = std::move(record);
    co_return saved;
  }

  [[nodiscard]] Result<> erase() {
    record_ = {};
    return io::remove_all(path_);
  }

 private:
  static constexpr int format = 1;

  std::string path_;
  io::Worker& worker_;
  T record_;
};

}  // namespace shoal::migration

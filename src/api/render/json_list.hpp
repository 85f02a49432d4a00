// A JSON array that is rendered a part at a time, so that a long list needs neither much memory nor a long turn of the
// event loop.
#pragma once

#include <functional>

#include "base/json.hpp"

namespace shoal::api {

class JsonList {
 public:
  // A part ends with the first item that takes it past this size.
  static constexpr std::size_t part_size = std::size_t{256} << 10;

  // `render` must own all that it reads, because the snapshot changes between parts. `extra_size` is the memory that
  // it and the items hold besides, apart from objects that they share with the snapshot.
  template <class Item, class Render>
  JsonList(std::vector<Item> items, Render render, std::size_t extra_size = 0)
      : count_(items.size()),
        held_(items.capacity() * sizeof(Item) + extra_size),
        render_([items = std::move(items), render = std::move(render)](JsonWriter& out, std::size_t index) mutable {
          render(out, items[index]);
        }) {}

  bool is_finished() const { return is_finished_; }
  // The next piece of the text, as valid UTF-8. The list must not be finished.
  std::string next_part();
  // Roughly what the list holds while it is being sent, with room for its largest part so far.
  std::size_t memory() const { return held_ + 2 * largest_part_; }

 private:
  std::size_t count_;
  std::size_t held_;
  std::function<void(JsonWriter&, std::size_t)> render_;
  JsonWriter out_;
  std::size_t next_ = 0;
  std::size_t largest_part_ = 0;
  bool is_finished_ = false;
};

using ListReply = Result<JsonList>;

}  // namespace shoal::api

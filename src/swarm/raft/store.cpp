// The field numbers are those of SwarmKit's objects.proto, specs.proto, raft.proto and snapshot.proto.
#include "swarm/raft/store.hpp"

#include <array>

#include "swarm/raft/protobuf.hpp"

namespace shoal::swarm {
namespace {

constexpr std::uint64_t remove_action = 3;

struct Kind {
  RaftTable RaftStore::* table;
  Message::Tag in_snapshot;
  Message::Tag in_action;
};

constexpr std::array kinds{Kind{&RaftStore::clusters, 5, 6}, Kind{&RaftStore::services, 2, 3},
                           Kind{&RaftStore::secrets, 6, 7}, Kind{&RaftStore::volumes, 10, 11}};

Result<> read_string(std::string& into, const Message& from, std::initializer_list<Message::Tag> path,
                     Message::Tag tag) {
  const auto holder = from.nested(path);
  if (!holder) return propagate(holder);
  into = holder->bytes(tag);
  return {};
}

Result<RaftObject> read_object(const Kind& kind, const Message& message) {
  const auto version = message.nested({2, 1});
  if (!version) return propagate(version);
  RaftObject object{.version = version->number(1)};
  auto read = read_string(object.name, message, {3, 1}, 1);
  if (read && kind.table == &RaftStore::clusters) read = read_string(object.secret, message, {4}, 1);
  if (read && kind.table == &RaftStore::secrets) read = read_string(object.secret, message, {3}, 2);
  if (read && kind.table == &RaftStore::services) {
    read = read_string(object.secret, message, {3, 2, 1, 10}, 64);
    if (read) read = read_string(object.previous_secret, message, {6, 2, 1, 10}, 64);
  }
  if (!read) return propagate(read);
  return object;
}

Result<> write_object(RaftStore& store, const Kind& kind, std::string_view bytes, bool is_removal) {
  const auto message = Message::parse(bytes);
  auto object = message ? read_object(kind, *message) : propagate(message);
  if (!object) return propagate(object);
  const std::string id{message->bytes(1)};
  (store.*kind.table).erase(id);
  if (!is_removal) (store.*kind.table).emplace(id, std::move(*object));
  return {};
}

Result<> load_snapshot(RaftStore& store, const Message& snapshot) {
  const auto objects = snapshot.nested({3});
  if (!objects) return propagate(objects);
  for (const Kind& kind : kinds) {
    for (const std::string_view bytes : objects->repeated(kind.in_snapshot)) {
      if (auto written = write_object(store, kind, bytes, false); !written) return written;
    }
  }
  return {};
}

Result<> apply_request(RaftStore& store, const Message& request) {
  for (const std::string_view encoded : request.repeated(2)) {
    const auto action = Message::parse(encoded);
    if (!action) return propagate(action);
    for (const Kind& kind : kinds) {
      for (const std::string_view bytes : action->repeated(kind.in_action)) {
        if (auto written = write_object(store, kind, bytes, action->number(1) == remove_action); !written)
          return written;
      }
    }
  }
  return {};
}

Result<> apply_sealed(RaftStore& store, std::string_view record, const RaftKeys& keys,
                      Result<> (*apply)(RaftStore&, const Message&)) {
  const auto plain = unseal_record(record, keys);
  const auto message = plain ? Message::parse(*plain) : propagate(plain);
  return message ? apply(store, *message) : propagate(message);
}

}  // namespace

Result<RaftStates> replay(const RaftLog& log, const RaftKeys& keys) {
  RaftStore store;
  if (const auto loaded = apply_sealed(store, log.snapshot, keys, load_snapshot); !loaded)
    return propagate(loaded, "the snapshot");
  std::optional<RaftStore> committed;
  for (const auto& [index, data] : log.entries) {
    if (index > log.commit_index && !committed) committed = store;
    if (const auto applied = apply_sealed(store, data, keys, apply_request); !applied)
      return propagate(applied, fmt::format("entry {}", index));
  }
  return RaftStates{committed.value_or(store), std::move(store)};
}

}  // namespace shoal::swarm

#include "network/linux/fast_path/programs.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>

#include <array>
#include <bit>

#include "base/log.hpp"
#include "base/text.hpp"

namespace shoal::network {

// The ELF file that the build makes of bpf/programs.c.
std::span<const unsigned char> fast_path_object();

namespace {

using BpfObject = std::unique_ptr<bpf_object, void (*)(bpf_object*)>;

constexpr std::uint32_t only_key = 0;

// Calls `visit` with the name of each hash map, and its member in a plan. A map comes after those that it refers to.
template <class Visit>
void for_each_planned_map(Visit visit) {
  visit("routes", &FastPathPlan::routes);
  visit("peers", &FastPathPlan::peers);
  visit("members", &FastPathPlan::members);
  visit("published", &FastPathPlan::published);
  visit("backends", &FastPathPlan::backends);
  visit("frontends", &FastPathPlan::frontends);
}

constexpr std::array connection_map_names{std::pair{"flows", &ConnectionMaps::flows},
                                          std::pair{"flow_entries", &ConnectionMaps::flow_entries},
                                          std::pair{"accepting", &ConnectionMaps::accepting}};

int log_libbpf_warning(libbpf_print_level level, const char* format, va_list arguments) {
  std::array<char, 1024> text{};
  if (level == LIBBPF_WARN && std::vsnprintf(text.data(), text.size(), format, arguments) > 0)
    log::debug("{}", trim(text.data()));
  return 0;
}

io::Fd duplicate(int descriptor) { return io::Fd{::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)}; }

template <class Info>
bool read_info(const io::Fd& descriptor, Info& info) {
  __u32 size = sizeof info;
  return descriptor && bpf_obj_get_info_by_fd(descriptor.get(), &info, &size) == 0;
}

// It keeps the first failure, so that a series of calls needs one check.
class ObjectLoader {
 public:
  ObjectLoader() {
    libbpf_set_print(log_libbpf_warning);
    object_.reset(bpf_object__open_mem(fast_path_object().data(), fast_path_object().size(), nullptr));
    check(object_ != nullptr, "reading the eBPF programs");
  }

  const Result<>& outcome() const { return outcome_; }

  void set_size(const char* name, std::size_t entries) {
    if (outcome_) check(bpf_map__set_max_entries(find_map(name), static_cast<__u32>(entries)) == 0, "sizing a map");
  }
  void reuse(const char* name, const io::Fd& map) {
    if (outcome_) check(bpf_map__reuse_fd(find_map(name), map.get()) == 0, "adopting a map");
  }
  void load() {
    if (outcome_) check(bpf_object__load(object_.get()) == 0, "loading the eBPF programs");
  }

  io::Fd map(const char* name) {
    io::Fd map = outcome_ ? duplicate(bpf_map__fd(find_map(name))) : io::Fd{};
    check(static_cast<bool>(map), "keeping a map");
    return map;
  }
  Program program(const char* name) {
    if (!outcome_) return Program{io::Fd{}};
    io::Fd descriptor = duplicate(bpf_program__fd(bpf_object__find_program_by_name(object_.get(), name)));
    bpf_prog_info info{};
    check(read_info(descriptor, info), "keeping a program");
    return {std::move(descriptor), info.id};
  }

 private:
  bpf_map* find_map(const char* name) const { return bpf_object__find_map_by_name(object_.get(), name); }
  void check(bool has_succeeded, std::string_view what) {
    if (outcome_ && !has_succeeded) outcome_ = fail_errno(what);
  }

  BpfObject object_{nullptr, bpf_object__close};
  Result<> outcome_;
};

template <class Key, class Value>
Result<> put_entry(const io::Fd& map, const Key& key, const Value& value) {
  const int error = bpf_map_update_elem(map.get(), &key, &value, BPF_ANY);
  if (error == -E2BIG) return fail(ErrorKind::conflict, "an eBPF map is full");
  return error == 0 ? Result<>{} : fail_errno("writing to an eBPF map");
}

// `present` is what the map holds, and is kept so.
template <class Entries>
Result<> put_changed(const io::Fd& map, Entries& present, const Entries& wanted) {
  for (const auto& [key, value] : wanted) {
    const auto [entry, is_new] = present.try_emplace(key, value);
    if (!is_new && compare_bytes(std::exchange(entry->second, value), value) == 0) continue;
    if (auto put = put_entry(map, key, value); !put) return put;
  }
  return {};
}

// `before` may be `present` itself.
template <class Entries>
Result<> delete_dropped(const io::Fd& map, Entries& present, const Entries& before, const Entries& after) {
  std::vector<typename Entries::key_type> dropped;
  for (const auto& [key, value] : before) {
    if (!after.contains(key)) dropped.push_back(key);
  }
  for (const auto& key : dropped) {
    if (present.erase(key) > 0 && bpf_map_delete_elem(map.get(), &key) != 0)
      return fail_errno("deleting from an eBPF map");
  }
  return {};
}

}  // namespace

Result<ConnectionMaps> ConnectionMaps::of_program(std::uint32_t id) {
  std::array<__u32, 64> map_ids{};  // No program can use more.
  bpf_prog_info program{.nr_map_ids = map_ids.size(), .map_ids = reinterpret_cast<std::uintptr_t>(map_ids.data())};
  if (!read_info(io::Fd{bpf_prog_get_fd_by_id(id)}, program)) return fail_errno("opening the attached eBPF program");
  ConnectionMaps maps;
  for (const __u32 map_id : std::span{map_ids}.first(program.nr_map_ids)) {
    const io::Fd map{bpf_map_get_fd_by_id(map_id)};
    bpf_map_info info{};
    if (!read_info(map, info)) return fail_errno("opening the attached eBPF program's maps");
    for (const auto& [name, member] : connection_map_names) {
      if (std::string_view{info.name} == name) maps.*member = duplicate(map.get());
    }
  }
  if (maps.flows && maps.flow_entries && maps.accepting) return maps;
  return fail(ErrorKind::unsupported, "the attached eBPF program is that of a later version");
}

Result<> ConnectionMaps::set_accepting(bool is_accepting) const {
  return put_entry(accepting, only_key, __u32{is_accepting});
}

Result<Programs> Programs::load(const FastPathPlan& plan, const ConnectionMaps* earlier) {
  constexpr std::size_t min_map_size = 1024;
  ObjectLoader loader;
  for_each_planned_map([&](const char* name, auto entries) {
    loader.set_size(name, std::max(min_map_size, std::bit_ceil(2 * (plan.*entries).size())));
  });
  if (earlier != nullptr) {
    for (const auto& [name, member] : connection_map_names) loader.reuse(name, earlier->*member);
  }
  loader.load();

  Programs programs;
  programs.route_ = loader.program("shoal_route");
  programs.to_nic_ = loader.program("shoal_to_nic");
  programs.from_nic_ = loader.program("shoal_from_nic");
  for (const auto& [name, member] : connection_map_names) programs.connection_maps_.*member = loader.map(name);
  programs.flow_table_ = std::make_shared<FlowTable>(loader.map("flows"), loader.program("shoal_forget").descriptor);
  programs.maps_["settings"] = loader.map("settings");
  for_each_planned_map([&](const char* name, auto /*entries*/) { programs.maps_[name] = loader.map(name); });
  if (const auto filled = loader.outcome() ? programs.set(plan) : loader.outcome(); !filled) return propagate(filled);
  return programs;
}

Result<> Programs::set(const FastPathPlan& wanted) { return apply_delta(plan_, wanted); }

Result<> Programs::apply_delta(const FastPathPlan& before, const FastPathPlan& after) {
  Result<> done;
  if (compare_bytes(std::exchange(plan_.settings, after.settings), after.settings) != 0)
    done = put_entry(maps_.at("settings"), only_key, after.settings);
  for_each_planned_map([&](const char* name, auto entries) {
    if (done) done = put_changed(maps_.at(name), plan_.*entries, after.*entries);
  });
  for_each_planned_map([&](const char* name, auto entries) {
    if (done) done = delete_dropped(maps_.at(name), plan_.*entries, before.*entries, after.*entries);
  });
  return done;
}

Result<> Programs::set_hop(Ipv4 member, const bpf::hop& hop) {
  const auto entry = plan_.members.find(to_network_order(member));
  if (entry == plan_.members.end()) return {};
  entry->second.hop = hop;
  return put_entry(maps_.at("members"), entry->first, entry->second);
}

}  // namespace shoal::network

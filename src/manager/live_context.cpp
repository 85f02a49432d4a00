#include "manager/live_context.hpp"

#include "io/async/loop.hpp"
#include "io/os/time_zone.hpp"
#include "pki/certificate.hpp"
#include "pki/token.hpp"

namespace shoal::manager {
namespace {

Result<Authority> make_authority(const CaConfig& settings) {
  const Timestamp now = io::wall_time();
  const auto made = settings.signing_certificate.empty()
                        ? pki::create_authority(now)
                        : pki::adopt_authority({settings.signing_certificate, settings.signing_key}, now);
  if (!made) return propagate(made);
  const auto facts = pki::read_certificate(made->certificate);
  if (!facts) return propagate(facts);
  return Authority{{made->certificate, {facts->raw_subject}, {facts->raw_public_key}}, made->key};
}

// The tasks that one decision creates tend to be written together afterwards too. A common ID prefix keeps them
// adjacent in every index, in memory and on disk.
std::function<std::string()> mint_ids_with_common_prefix() {
  constexpr std::size_t prefix_size = 2;
  return [prefix = std::string{}]() mutable {
    std::string id = random_id();
    if (prefix.empty()) prefix = id.substr(0, prefix_size);
    return id.replace(0, prefix_size, prefix);
  };
}

}  // namespace

plan::Context live_context(const Snapshot& snapshot) {
  const Timestamp wall_time = io::wall_time();
  const Timestamp now = snapshot.clock() ? snapshot.clock()->time_at(io::now()) : wall_time;
  return {.now = now,
          .mint_id = mint_ids_with_common_prefix(),
          .generate_join_token =
              [](const Authority& authority) { return pki::generate_join_token(authority.tls.trust_root); },
          .generate_unlock_key = pki::generate_unlock_key,
          .make_authority = make_authority,
          .clock_offset = wall_time - now,
          .load_time_zone = io::load_time_zone};
}

}  // namespace shoal::manager

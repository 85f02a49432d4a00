#include "ha/backup.hpp"

#include "base/versioned.hpp"
#include "pki/secret.hpp"
#include "pki/token.hpp"
#include "store/records.hpp"

namespace shoal::ha {
namespace {

constexpr int backup_format = 1;
constexpr std::string_view signature = "shoal-backup";

using Records = std::map<std::string, std::string>;

struct Header {
  std::size_t size = 0;
  Bytes digest;
  Bytes key;

  static Fields<Header> fields() {
    return {field<&Header::size>("Size"), field<&Header::digest>("SHA256"), field<&Header::key>("Key")};
  }
};

// A backup's records are not encrypted one by one, since the whole body is.
store::Cipher null_cipher() {
  return {.seal = [](std::string_view /*key*/, std::string_view value) { return std::string{value}; },
          .unseal = [](std::string_view /*key*/, std::string_view value) { return Result<std::string>{value}; }};
}

struct Parts {
  Header header;
  std::string_view body;
};

Result<Parts> parse_backup(std::string_view file) {
  const auto [first_line, rest] = cut(file, '\n');
  if (first_line != signature)
    return fail(ErrorKind::invalid, "it is not a backup; give a file that `shoal backup` wrote");
  const auto unusable = [](std::string_view why) {
    return fail(ErrorKind::invalid, "the backup is {}; copy it again, or use another", why);
  };
  const auto [second_line, body] = cut(rest.value_or(""), '\n');
  if (!body) return unusable("truncated");
  const auto header = decode_versioned<Header>(second_line, backup_format);
  if (failed_with(header, ErrorKind::unsupported)) return propagate(header);
  if (!header) return unusable("damaged");
  if (body->size() < header->size) return unusable(fmt::format("truncated by {} bytes", header->size - body->size()));
  if (body->size() != header->size || pki::sha256(header->key.data + std::string{*body}) != header->digest.data)
    return unusable("damaged");
  return Parts{*header, *body};
}

}  // namespace

std::string write_backup(const Snapshot& state) {
  Records records;
  for (auto& [key, value] : store::to_entries(state, null_cipher())) records.emplace(std::move(key), std::move(*value));
  const auto unlock_key = pki::read_unlock_key(state.cluster().unlock_key);
  Header header;
  if (!unlock_key) header.key = {pki::random_bytes(pki::sealing_key_size)};
  const std::string body = pki::seal(unlock_key.value_or(header.key.data), signature, encode(records));
  header.size = body.size();
  header.digest = {pki::sha256(header.key.data + body)};
  return fmt::format("{}\n{}\n{}", signature, encode_versioned(header, backup_format), body);
}

Result<Protection> check_backup(std::string_view file) {
  const auto parts = parse_backup(file);
  if (!parts) return propagate(parts);
  return parts->header.key.empty() ? Protection::autolock : Protection::none;
}

Result<Snapshot> read_backup(std::string_view file, std::string_view unlock_key) {
  const auto parts = parse_backup(file);
  if (!parts) return propagate(parts);
  const auto key = parts->header.key.empty() ? pki::read_unlock_key(unlock_key) : parts->header.key.data;
  if (!key) return propagate(key, "the backup is locked");
  const auto plain = pki::unseal(*key, signature, parts->body);
  if (!plain) return fail(ErrorKind::unauthorized, "invalid key; give the unlock key from when the backup was made");
  auto records = decode<Records>(*plain);
  if (!records) return propagate(records);
  std::vector<store::Entry> entries;
  entries.reserve(records->size());
  for (auto& [name, value] : *records) entries.push_back({name, std::move(value)});
  auto state = store::from_entries(entries, null_cipher());
  if (state && state->all<Cluster>().size() != 1) return fail(ErrorKind::invalid, "the backup holds no cluster");
  return state;
}

}  // namespace shoal::ha

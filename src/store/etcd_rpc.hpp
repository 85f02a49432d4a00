// The calls of etcd's gRPC API that Shoal makes, with the fields that it uses. The names and numbers are those of
// etcd's rpc.proto and kv.proto, which are the same from 3.4 on.
#pragma once

#include "base/protobuf.hpp"

namespace shoal::store::rpc {

using protobuf::Tag;

struct ResponseHeader {
  std::uint64_t member_id = 0;
  std::int64_t revision = 0;

  static constexpr auto tags() {
    return std::tuple{Tag{2, &ResponseHeader::member_id}, Tag{3, &ResponseHeader::revision}};
  }
};

// Any response of which only the header is needed.
struct PlainResponse {
  ResponseHeader header;

  static constexpr auto tags() { return std::tuple{Tag{1, &PlainResponse::header}}; }
};

// Keys

struct KeyValue {
  std::string key;
  std::int64_t mod_revision = 0;
  std::string value;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &KeyValue::key}, Tag{3, &KeyValue::mod_revision}, Tag{5, &KeyValue::value}};
  }
};

struct RangeResponse {
  ResponseHeader header;
  std::vector<KeyValue> kvs;
  bool more = false;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &RangeResponse::header}, Tag{2, &RangeResponse::kvs}, Tag{3, &RangeResponse::more}};
  }
};

struct RangeRequest {
  static constexpr std::string_view method = "/etcdserverpb.KV/Range";
  using Response = RangeResponse;

  std::string key;
  std::string range_end;  // Empty for one key.
  std::int64_t limit = 0;
  std::int64_t revision = 0;  // Zero for the current one.

  static constexpr auto tags() {
    return std::tuple{Tag{1, &RangeRequest::key}, Tag{2, &RangeRequest::range_end}, Tag{3, &RangeRequest::limit},
                      Tag{4, &RangeRequest::revision}};
  }
};

struct PutRequest {
  static constexpr std::string_view method = "/etcdserverpb.KV/Put";
  using Response = PlainResponse;

  std::string key;
  std::string value;

  static constexpr auto tags() { return std::tuple{Tag{1, &PutRequest::key}, Tag{2, &PutRequest::value}}; }
};

struct DeleteRangeRequest {
  std::string key;
  std::string range_end;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &DeleteRangeRequest::key}, Tag{2, &DeleteRangeRequest::range_end}};
  }
};

struct RequestOp {
  std::optional<PutRequest> put;
  std::optional<DeleteRangeRequest> delete_range;

  static constexpr auto tags() { return std::tuple{Tag{2, &RequestOp::put}, Tag{3, &RequestOp::delete_range}}; }
};

// It holds if the target equals the value.
struct Compare {
  enum class Target { version, create, mod };

  Target target = Target::version;
  std::string key;
  std::optional<std::int64_t> mod_revision;

  static constexpr auto tags() {
    return std::tuple{Tag{2, &Compare::target}, Tag{3, &Compare::key}, Tag{6, &Compare::mod_revision}};
  }
};

struct TxnResponse {
  bool succeeded = false;

  static constexpr auto tags() { return std::tuple{Tag{2, &TxnResponse::succeeded}}; }
};

struct TxnRequest {
  static constexpr std::string_view method = "/etcdserverpb.KV/Txn";
  using Response = TxnResponse;

  std::vector<Compare> compare;
  std::vector<RequestOp> success;

  static constexpr auto tags() { return std::tuple{Tag{1, &TxnRequest::compare}, Tag{2, &TxnRequest::success}}; }
};

struct CompactionRequest {
  static constexpr std::string_view method = "/etcdserverpb.KV/Compact";
  using Response = PlainResponse;

  std::int64_t revision = 0;

  static constexpr auto tags() { return std::tuple{Tag{1, &CompactionRequest::revision}}; }
};

// Watches

struct Event {
  enum class Type { put, deletion };

  Type type = Type::put;
  KeyValue kv;

  static constexpr auto tags() { return std::tuple{Tag{1, &Event::type}, Tag{2, &Event::kv}}; }
};

struct WatchResponse {
  bool canceled = false;
  std::vector<Event> events;

  static constexpr auto tags() { return std::tuple{Tag{4, &WatchResponse::canceled}, Tag{11, &WatchResponse::events}}; }
};

struct WatchCreateRequest {
  std::string key;
  std::string range_end;
  std::int64_t start_revision = 0;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &WatchCreateRequest::key}, Tag{2, &WatchCreateRequest::range_end},
                      Tag{3, &WatchCreateRequest::start_revision}};
  }
};

struct WatchRequest {
  static constexpr std::string_view method = "/etcdserverpb.Watch/Watch";
  using Response = WatchResponse;

  WatchCreateRequest create;

  static constexpr auto tags() { return std::tuple{Tag{1, &WatchRequest::create}}; }
};

// Members

struct Member {
  std::uint64_t id = 0;
  std::vector<std::string> peer_urls;
  bool is_learner = false;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &Member::id}, Tag{3, &Member::peer_urls}, Tag{5, &Member::is_learner}};
  }
};

struct MemberListResponse {
  std::vector<Member> members;

  static constexpr auto tags() { return std::tuple{Tag{2, &MemberListResponse::members}}; }
};

struct MemberListRequest {
  static constexpr std::string_view method = "/etcdserverpb.Cluster/MemberList";
  using Response = MemberListResponse;

  static constexpr auto tags() { return std::tuple{}; }
};

struct MemberAddResponse {
  Member member;

  static constexpr auto tags() { return std::tuple{Tag{2, &MemberAddResponse::member}}; }
};

struct MemberAddRequest {
  static constexpr std::string_view method = "/etcdserverpb.Cluster/MemberAdd";
  using Response = MemberAddResponse;

  std::vector<std::string> peer_urls;
  bool is_learner = false;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &MemberAddRequest::peer_urls}, Tag{2, &MemberAddRequest::is_learner}};
  }
};

struct MemberPromoteRequest {
  static constexpr std::string_view method = "/etcdserverpb.Cluster/MemberPromote";
  using Response = PlainResponse;

  std::uint64_t id = 0;

  static constexpr auto tags() { return std::tuple{Tag{1, &MemberPromoteRequest::id}}; }
};

struct MemberRemoveRequest {
  static constexpr std::string_view method = "/etcdserverpb.Cluster/MemberRemove";
  using Response = PlainResponse;

  std::uint64_t id = 0;

  static constexpr auto tags() { return std::tuple{Tag{1, &MemberRemoveRequest::id}}; }
};

// Maintenance

struct StatusResponse {
  ResponseHeader header;
  std::int64_t db_size = 0;
  std::uint64_t leader = 0;
  std::int64_t db_size_in_use = 0;

  static constexpr auto tags() {
    return std::tuple{Tag{1, &StatusResponse::header}, Tag{3, &StatusResponse::db_size},
                      Tag{4, &StatusResponse::leader}, Tag{9, &StatusResponse::db_size_in_use}};
  }
};

struct StatusRequest {
  static constexpr std::string_view method = "/etcdserverpb.Maintenance/Status";
  using Response = StatusResponse;

  static constexpr auto tags() { return std::tuple{}; }
};

struct MoveLeaderRequest {
  static constexpr std::string_view method = "/etcdserverpb.Maintenance/MoveLeader";
  using Response = PlainResponse;

  std::uint64_t target_id = 0;

  static constexpr auto tags() { return std::tuple{Tag{1, &MoveLeaderRequest::target_id}}; }
};

struct DefragmentRequest {
  static constexpr std::string_view method = "/etcdserverpb.Maintenance/Defragment";
  using Response = PlainResponse;

  static constexpr auto tags() { return std::tuple{}; }
};

struct SnapshotRequest {
  static constexpr std::string_view method = "/etcdserverpb.Maintenance/Snapshot";
  using Response = PlainResponse;

  static constexpr auto tags() { return std::tuple{}; }
};

}  // namespace shoal::store::rpc

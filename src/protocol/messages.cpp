#include "protocol/messages.hpp"

#include "base/codec.hpp"

namespace shoal::protocol {

Fields<Join> Join::fields() {
  return {
      field<&Join::token>("Token"),
      field<&Join::public_key>("PublicKey"),
      field<&Join::description>("Description"),
      field<&Join::availability>("Availability"),
      field<&Join::promotion_check>("Candidacy"),
      field<&Join::release>("Release"),
  };
}

Fields<Hello> Hello::fields() {
  return {
      field<&Hello::data_address>("DataAddress"),
      field<&Hello::answers_probes>("AnswersProbes"),
      field<&Hello::is_pinned>("Pinned"),
      field<&Hello::leader_address>("Dials"),
      field<&Hello::release>("Release"),
      field<&Hello::instance>("Instance"),
      field<&Hello::seen>("Seen"),
      field<&Hello::refused_epoch>("RefusedEpoch"),
  };
}

Fields<Duplicate> Duplicate::fields() { return {}; }

Fields<NodeReport> NodeReport::fields() {
  return {
      field<&NodeReport::description>("Description"),
      field<&NodeReport::problems>("Problems"),
      field<&NodeReport::has_lost_engine>("HasLostEngine"),
      field<&NodeReport::is_engine_away>("IsEngineAway"),
      field<&NodeReport::network_info>("Reach"),
      field<&NodeReport::epoch>("Epoch"),
      field<&NodeReport::strays>("Strays"),
      field<&NodeReport::volumes>("Volumes"),
      field<&NodeReport::devices>("Devices"),
  };
}

Fields<StoreKeys> StoreKeys::fields() { return {field<&StoreKeys::keys>("Keys")}; }

Fields<Statuses> Statuses::fields() { return {field<&Statuses::tasks>("Tasks")}; }

Fields<Applied> Applied::fields() { return {field<&Applied::revision>("Revision")}; }

Fields<Renew> Renew::fields() { return {field<&Renew::public_key>("PublicKey")}; }

Fields<Leaving> Leaving::fields() { return {}; }

Fields<Tunnel> Tunnel::fields() { return {field<&Tunnel::id>("ID"), field<&Tunnel::fault>("Fault")}; }

Fields<CertificateIssued> CertificateIssued::fields() {
  return {field<&CertificateIssued::certificate>("Certificate"), field<&CertificateIssued::trusted>("Trusted")};
}

Fields<Refused> Refused::fields() {
  return {field<&Refused::reason>("Reason"), field<&Refused::removed>("Removed"),
          field<&Refused::view_version>("Stamp"), field<&Refused::is_duplicate>("Duplicate"),
          field<&Refused::is_rolled_back>("RolledBack")};
}

Fields<WholeView> WholeView::fields() { return {field<&WholeView::view>("View")}; }

Fields<Settled> Settled::fields() { return {field<&Settled::revision>("Revision")}; }

Fields<SendLogs> SendLogs::fields() {
  return {
      field<&SendLogs::tunnel>("Tunnel"),
      field<&SendLogs::task>("TaskID"),
      field<&SendLogs::query>("Query"),
  };
}

Fields<Heartbeat> Heartbeat::fields() {
  return {field<&Heartbeat::period>("Period"), field<&Heartbeat::epoch>("Epoch"),
          field<&Heartbeat::takes_fragments>("TakesFragments"), field<&Heartbeat::wall_time>("Time")};
}

Fields<Unknown> Unknown::fields() { return {}; }

Fields<Fault> Fault::fields() { return {field<&Fault::status>("Status"), field<&Fault::message>("Message")}; }

Fields<RequestLease> RequestLease::fields() {
  return {
      field<&RequestLease::id>("ID"),
      field<&RequestLease::network>("Network"),
      field<&RequestLease::address>("Address"),
  };
}

Fields<LeaseHolders> LeaseHolders::fields() { return {field<&LeaseHolders::leases>("Leases")}; }

Fields<LeaseRefused> LeaseRefused::fields() {
  return {field<&LeaseRefused::id>("ID"), field<&LeaseRefused::fault>("Fault")};
}

Fields<Examine> Examine::fields() { return {field<&Examine::id>("ID")}; }

Fields<Examined> Examined::fields() {
  return {field<&Examined::id>("ID"), field<&Examined::findings>("Findings"), field<&Examined::paths>("Paths"),
          field<&Examined::clock_skew>("ClockSkew"), field<&Examined::fast_paths>("FastPaths")};
}

Fields<NotLeader> NotLeader::fields() { return {field<&NotLeader::leader>("Leader")}; }

Fields<PromotionCheck> PromotionCheck::fields() { return {}; }

Fields<PromotionCheckResult> PromotionCheckResult::fields() {
  return {field<&PromotionCheckResult::address>("Address"), field<&PromotionCheckResult::fault>("Fault")};
}

Fields<RegisterPeerCertificate> RegisterPeerCertificate::fields() {
  return {field<&RegisterPeerCertificate::peer_certificate>("PeerCertificate")};
}

Fields<Raft> Raft::fields() { return {}; }

Fields<HealthCheck> HealthCheck::fields() { return {}; }

Fields<Health> Health::fields() {
  return {field<&Health::has_store>("HasStore"), field<&Health::is_in_step>("IsInStep"),
          field<&Health::trouble>("Trouble")};
}

Fields<JoinEtcd> JoinEtcd::fields() {
  return {field<&JoinEtcd::other_members>("OtherMembers"), field<&JoinEtcd::store_key>("StoreKey"),
          field<&JoinEtcd::unlock_key>("UnlockKey")};
}

Fields<Submit> Submit::fields() { return {field<&Submit::command>("Command"), field<&Submit::actor>("Actor")}; }

Fields<ConnectNode> ConnectNode::fields() {
  return {field<&ConnectNode::tunnel>("Tunnel"), field<&ConnectNode::node>("NodeID")};
}

Fields<SendImage> SendImage::fields() {
  return {field<&SendImage::tunnel>("Tunnel"), field<&SendImage::image>("Image")};
}

Fields<MeasureCpu> MeasureCpu::fields() { return {field<&MeasureCpu::id>("ID"), field<&MeasureCpu::tasks>("Tasks")}; }

Fields<CpuMeasured> CpuMeasured::fields() {
  return {field<&CpuMeasured::id>("ID"), field<&CpuMeasured::cores>("Cores")};
}

Fields<ReadCluster> ReadCluster::fields() { return {}; }

Fields<RecordAudit> RecordAudit::fields() {
  return {field<&RecordAudit::entries>("Entries"), field<&RecordAudit::sent_at>("SentAt")};
}

Fields<Done> Done::fields() {
  return {field<&Done::fault>("Fault"), field<&Done::id>("ID"), field<&Done::warnings>("Warnings"),
          field<&Done::revision>("Revision")};
}

Fields<Diagnosed> Diagnosed::fields() { return {field<&Diagnosed::diagnosis>("Diagnosis")}; }

}  // namespace shoal::protocol

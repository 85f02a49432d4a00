# Prometheus alert rules for Shoal. They assume that one Prometheus job scrapes every node of one cluster.
# Each manager reports the whole cluster, so the rules take the worst that any of them reports.
groups:
  - name: shoal
    rules:
      - alert: ShoalNoLeader
        expr: sum by (job) (shoal_leader or shoal_build_info * 0) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The cluster has no leader, so no task is replaced and no change is accepted.
          description: Run `shoal doctor` on each manager.

      - alert: ShoalManagerUnreachable
        expr: max by (job) (shoal_unreachable_managers) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Managers that do not count towards the quorum: {{ $value }}."
          description: Run `shoal status`, and bring the manager back or demote it.

      - alert: ShoalNodeNotReady
        expr: max by (job) (sum by (job, instance) (shoal_nodes{state!="ready"})) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Nodes that are not ready: {{ $value }}."
          description: Run `shoal status`.

      - alert: ShoalFrequentElections
        expr: max by (job) (increase(shoal_elections_total[15m])) > 3.5
        labels: {severity: warning}
        annotations:
          summary: The leader has changed more than three times in 15 minutes.
          description: Check the managers' disks, their load and the network between them.

      - alert: ShoalSlowCommits
        expr: histogram_quantile(0.99, rate(shoal_commit_duration_seconds_bucket[10m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits on {{ $labels.instance }} take more than a second."
          description: Check the managers' disks, and the network between them.

      - alert: ShoalServiceNotConverged
        expr: min by (job, service) (shoal_service_converged) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Service {{ $labels.service }} lacks tasks, or has outdated ones."
          description: "Run `docker service ps --no-trunc {{ $labels.service }}`."

      - alert: ShoalTasksRestarting
        expr: max by (job, service) (increase(shoal_task_restarts_total[15m])) > 4.5
        labels: {severity: warning}
        annotations:
          summary: "Tasks of {{ $labels.service }} keep ending."
          description: "Run `docker service logs {{ $labels.service }}`."

      - alert: ShoalServiceRolledBack
        expr: max by (job, service) (increase(shoal_service_rollbacks_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Service {{ $labels.service }} was rolled back."
          description: Run `shoal doctor` for the cause, or `shoal audit` for who asked.

      # A job can fail before it is first scraped, so a series that is new counts too.
      - alert: ShoalJobFailed
        expr: >-
          max by (job, service) (
            increase(shoal_job_tasks_total{result="failed"}[30m]) > 0
            or (shoal_job_tasks_total{result="failed"} > 0 unless shoal_job_tasks_total{result="failed"} offset 30m))
        labels: {severity: warning}
        annotations:
          summary: "A task of the job {{ $labels.service }} has failed."
          description: "Run `docker service logs {{ $labels.service }}`."

      - alert: ShoalRemovalStuck
        expr: max by (job) (shoal_stuck_removals) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Tasks that should have stopped and have not: {{ $value }}."
          description: Run `shoal doctor`.

      - alert: ShoalNoPathToNode
        expr: shoal_paths{kind="none"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Tasks on {{ $labels.instance }} cannot reach those of some other nodes."
          description: Run `shoal doctor`, which names the ports to open.

      - alert: ShoalNetworkNearlyFull
        expr: max by (job, network) (shoal_network_addresses_used / shoal_network_addresses) > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Network {{ $labels.network }} has given out more than 90% of its addresses."
          description: Replace it with one that has a larger subnet.

      - alert: ShoalConntrackNearlyFull
        expr: shoal_conntrack_entries / ignoring (table) group_left shoal_conntrack_limit > 0.8
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.table }} table of connections on {{ $labels.instance }} is more than 80% full."
          description: Raise the sysctl net.netfilter.nf_conntrack_max there, or the kernel will drop new connections.

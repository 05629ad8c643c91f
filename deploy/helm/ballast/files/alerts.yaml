{{- $job := printf "job=%q" (include "ballast.fullname" .) }}
{{- $labeller := printf "job=%q" (include "ballast.labeller.name" .) }}
# Each alert has a runbook in docs/operations.md and a case in tests/deploy/test_alerts.py.
- alert: BallastNoLeader
  expr: absent(ballast_leader{ {{- $job -}} } == 1)
  for: 2m
  labels: {severity: critical}
  annotations:
    summary: No Ballast replica holds the lease, so no pod that names Ballast is being placed.

- alert: BallastCacheStale
  expr: max by (job, instance, kind) (ballast_cache_lag_seconds{ {{- $job -}} }) > 120
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: A Ballast replica's view of one kind of object is over two minutes old.

- alert: BallastPodsWaiting
  expr: >-
    max by (job) (ballast_oldest_pending_pod_seconds{ {{- $job -}} } and on (instance) ballast_leader{ {{- $job -}} } == 1)
    > {{ int .Values.monitoring.prometheusRule.pendingSeconds }}
  for: 2m
  labels: {severity: warning}
  annotations:
    summary: A pod has waited over {{ int .Values.monitoring.prometheusRule.pendingSeconds }} seconds for Ballast to place it.

- alert: BallastGangWaiting
  expr: >-
    max by (job) (ballast_oldest_pending_gang_seconds{ {{- $job -}} } and on (instance) ballast_leader{ {{- $job -}} } == 1)
    > {{ int .Values.monitoring.prometheusRule.gangPendingSeconds }}
  for: 2m
  labels: {severity: warning}
  annotations:
    summary: A gang has waited over {{ int .Values.monitoring.prometheusRule.gangPendingSeconds }} seconds to start.

# A rollout or a drain unsettles a service for a while, hence the long wait.
- alert: BallastServicesExposed
  expr: >-
    sum by (job) (ballast_audit_findings{ {{- $job -}}, avoidable="true"} and on (instance) ballast_leader{ {{- $job -}} } == 1)
    > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: The loss of one physical host would harm a service that could be spread better.

# The window is shorter than `for`, so that one burst of failures does not fire it.
- alert: BallastBindingsFailing
  expr: >-
    sum by (job) (rate(ballast_bindings_total{ {{- $job -}}, result!="bound"}[5m]))
    / sum by (job) (rate(ballast_bindings_total{ {{- $job -}} }[5m])) > 0.1
  for: 10m
  labels: {severity: critical}
  annotations:
    summary: Over a tenth of Ballast's Bindings are refused or get no answer.

- alert: BallastGuardUnreachable
  expr: >-
    max by (job) (ballast_guard_reachable{ {{- $job -}} }
    and on (instance) ballast_guard_enabled{ {{- $job -}} } == 1
    and on (instance) ballast_leader{ {{- $job -}} } == 1) == 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: The API server does not call the binding guard, so another scheduler and Ballast can overfill a node.

- alert: BallastLabellerDown
  expr: absent(ballast_labeller_inventory_age_seconds{ {{- $labeller -}} })
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: The labeller is not running, so host labels do not follow new nodes or migrations.

- alert: BallastLabellerInventoryOld
  expr: min by (job) (ballast_labeller_inventory_age_seconds{ {{- $labeller -}} }) > {{ mul 3 .Values.labeller.interval | max 300 }}
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: The labeller gets no inventory from its provider, so host labels may be out of date.

- alert: BallastLabellerErrors
  expr: sum by (job, operation) (increase(ballast_labeller_errors_total{ {{- $labeller -}} }[10m])) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: One of the labeller's operations keeps failing.

- alert: BallastLabellerNodesUnlabelled
  expr: max by (job, state) (ballast_labeller_nodes{ {{- $labeller -}}, state=~"unlabelled|stale"}) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: The provider knows no host for some nodes, so replicas on them may share one.

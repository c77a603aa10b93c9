# Prometheus rules for any number of services built on readyfx. docs/alerts.md is the runbook.
# They need Prometheus 2.26 or later.
#
# A service is one (namespace, job), and a replica is one instance of it. Alerts are about
# services, so they outlive the replicas that raised them. Scrape and evaluate at least every 30s.
# Keep each group whole and in order: a rule reads what those above it have just written.
groups:
  - name: readyfx
    rules:
      # If a target has a label that one of our series has too, Prometheus keeps the target's and
      # renames ours to exported_*. So these rules take readings without looking at any label, the
      # next one gives ours their names back, and all others select and group on its result.
      - {record: "instance:readyfx:scraped", labels: {reading: phase}, expr: readyfx_phase == 1}
      - {record: "instance:readyfx:scraped", labels: {reading: state}, expr: readyfx_dependency_state == 1}
      - {record: "instance:readyfx:scraped", labels: {reading: last_state}, expr: "last_over_time(readyfx_dependency_state[15m]) == 1"}
      - {record: "instance:readyfx:scraped", labels: {reading: recent_state}, expr: "max_over_time(readyfx_dependency_state[15m]) == 1"}
      - {record: "instance:readyfx:scraped", labels: {reading: circuit}, expr: readyfx_dependency_breaker_state == 1}
      - {record: "instance:readyfx:scraped", labels: {reading: never_up}, expr: readyfx_dependency_last_success_timestamp_seconds == 0}
      - {record: "instance:readyfx:scraped", labels: {reading: last_never_up}, expr: "last_over_time(readyfx_dependency_last_success_timestamp_seconds[15m]) == 0"}
      - {record: "instance:readyfx:scraped", labels: {reading: misconfigured}, expr: readyfx_dependency_misconfigured == 1}
      - {record: "instance:readyfx:scraped", labels: {reading: recent_misconfigured}, expr: "max_over_time(readyfx_dependency_misconfigured[15m]) == 1"}
      - {record: "instance:readyfx:scraped", labels: {reading: warning}, expr: readyfx_dependency_warning == 1}
      - {record: "instance:readyfx:scraped", labels: {reading: calls}, expr: "rate(readyfx_dependency_calls_total[2m])"}
      - {record: "instance:readyfx:scraped", labels: {reading: shed}, expr: "rate(readyfx_dependency_calls_shed_total[2m])"}
      - {record: "instance:readyfx:scraped", labels: {reading: impact}, expr: "last_over_time(readyfx_dependency_info[15m])"}
      - {record: "instance:readyfx:scraped", labels: {reading: answers}, expr: "rate(readyfx_flag_answers_total[5m])"}
      - {record: "instance:readyfx:scraped", labels: {reading: drift}, expr: readyfx_flag_drift == 1}
      # The age is as of the scrape. The minute allows for clocks that differ.
      - record: instance:readyfx:scraped
        labels: {reading: unchecked}
        expr: |
          timestamp(readyfx_dependency_last_check_timestamp_seconds) - (readyfx_dependency_last_check_timestamp_seconds > 0)
            > readyfx_dependency_check_within_seconds + 60

      # The joined label keeps a replica's old and new series apart if a label of its target has changed.
      - record: instance:readyfx
        expr: |
          max by (namespace, job, instance, reading, name, class, severity, state, outcome, impact, phase, source, key) (
            label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(label_replace(
              label_join(instance:readyfx:scraped, "as_scraped", ",", "name", "class", "severity", "state", "outcome", "impact", "phase", "source", "key"),
              "name", "$1", "exported_name", "(?s)(.+)"),
              "class", "$1", "exported_class", "(?s)(.+)"),
              "severity", "$1", "exported_severity", "(?s)(.+)"),
              "state", "$1", "exported_state", "(?s)(.+)"),
              "outcome", "$1", "exported_outcome", "(?s)(.+)"),
              "impact", "$1", "exported_impact", "(?s)(.+)"),
              "phase", "$1", "exported_phase", "(?s)(.+)"),
              "source", "$1", "exported_source", "(?s)(.+)"),
              "key", "$1", "exported_key", "(?s)(.+)")
          )

      - record: instance:readyfx_draining
        expr: instance:readyfx{reading="phase", phase="draining"}

      # Replicas that have not been ready yet. One that died so still counts: briefly if it is
      # gone, and through the back-off of a crash loop if it is still a target.
      - record: instance:readyfx_starting
        expr: |
          (
            last_over_time(readyfx_time_to_ready_seconds[90s]) == 0
            or (last_over_time(readyfx_time_to_ready_seconds[15m]) == 0 and on (namespace, job, instance) up == 0)
          )
          unless on (namespace, job, instance) instance:readyfx_draining

      - record: instance:readyfx_dependency_unreached
        expr: |
          group by (namespace, job, instance, name, class, severity) (
            instance:readyfx{reading="last_never_up"}
            and on (namespace, job, instance) instance:readyfx_starting
            unless on (namespace, job, instance, name) instance:readyfx{reading="last_state", state="off"}
          )

      - record: job:readyfx_present
        expr: group by (namespace, job) (readyfx_ready)

      - record: job:readyfx_dependency_off
        expr: |
          group by (namespace, job, name) (
            instance:readyfx{reading="state", state="off"} unless on (namespace, job, name) instance:readyfx{reading="state", state!="off"}
          )

      # Alerts look this up. As a label of theirs, a new sentence would end them and begin others.
      - record: job:readyfx_dependency_impact
        expr: group by (namespace, job, name, impact) (instance:readyfx{reading="impact"})

      # The next two are 0 when all is well, and absent while no replica can tell.
      # Their alerts go by the last value, so a gap between replicas resolves nothing.
      - record: job:readyfx_dependency_failing:count
        expr: |
          count by (namespace, job, name, class, severity) (
            (
              instance:readyfx{reading="state", state="down"}
              or on (namespace, job, instance, name) (
                instance:readyfx{reading="state", state="connecting"}
                and on (namespace, job, instance) time() - (readyfx_start_timestamp_seconds > 0) > 60
              )
              or on (namespace, job, instance, name) (
                instance:readyfx{reading="recent_state", state="down"}
                and on (namespace, job, instance, name) instance:readyfx_dependency_unreached
              )
            )
            unless on (namespace, job, instance) instance:readyfx_draining
          )
          or 0 * count by (namespace, job, name, class, severity) (
            instance:readyfx{reading="state", state=~"up|off"}
            unless on (namespace, job, instance) instance:readyfx_draining
          )

      - record: job:readyfx_dependency_misconfigured:count
        expr: |
          count by (namespace, job, name, class, severity) (
            (
              instance:readyfx{reading="misconfigured"}
              or on (namespace, job, instance, name) (
                instance:readyfx{reading="recent_misconfigured"}
                and on (namespace, job, instance, name) instance:readyfx_dependency_unreached
              )
            )
            unless on (namespace, job, instance) instance:readyfx_draining
          )
          or 0 * job:readyfx_dependency_failing:count

      # Through such a gap, only an alert that fires or a start that fails is kept up. Otherwise
      # a service that is taken down a moment after its database would page once it had gone.
      - record: job:readyfx_dependency_in_use
        expr: |
          group by (namespace, job, name) (
            job:readyfx_dependency_failing:count
            or last_over_time(instance:readyfx_dependency_unreached[10m])
            or ALERTS{alertname=~"ReadyfxDependency(Misconfigured|Down|NeverConnected)", alertstate="firing"}
          )

      # A circuit that nobody calls stays half-open, so that state counts only while calls fail.
      - record: job:readyfx_dependency_circuit_open:count
        expr: |
          count by (namespace, job, name, class, severity) (
            (
              instance:readyfx{reading="circuit", state="open"}
              or (
                instance:readyfx{reading="circuit", state="half-open"}
                and on (namespace, job, instance, name) instance:readyfx{reading="calls", outcome="failure"} > 0
              )
            )
            and on (namespace, job, instance, name) instance:readyfx{reading="state", state="up"}
            unless on (namespace, job, instance) instance:readyfx_draining
          )

      - record: job:readyfx_dependency_warning:count
        expr: |
          count by (namespace, job, name, class, severity) (
            instance:readyfx{reading="warning"}
            unless on (namespace, job, instance) instance:readyfx_draining
          )

      # This is the share of all the service's calls to a dependency.
      - record: job:readyfx_dependency_calls_shed:ratio2m
        expr: |
          sum by (namespace, job, name, class, severity) (
            instance:readyfx{reading="shed"} unless on (namespace, job, instance) instance:readyfx_draining
          )
          / sum by (namespace, job, name, class, severity) (
            instance:readyfx{reading="calls"} unless on (namespace, job, instance) instance:readyfx_draining
          )

      # A static pin is no fallback. Nor is any answer of a replica whose flag service is Off.
      - record: job_source:readyfx_flag_answers:rate5m
        expr: |
          sum by (namespace, job, source) (
            instance:readyfx{reading="answers", source!="static"}
            unless on (namespace, job, instance) last_over_time(instance:readyfx{reading="state", name="flags", state="off"}[5m])
            unless on (namespace, job, instance) instance:readyfx_draining
          )

      - record: job:readyfx_flag_drift:count
        expr: |
          count by (namespace, job, key) (
            instance:readyfx{reading="drift"}
            unless on (namespace, job, instance) instance:readyfx{reading="state", name="flags", state="off"}
            unless on (namespace, job, instance) instance:readyfx_draining
          )

      # Alerts on a dependency take their severity from its declaration. An outage raises one of
      # the first three: each waits longer than the one before, and gives way once that one fires.
      - alert: ReadyfxDependencyMisconfigured
        expr: |
          last_over_time(job:readyfx_dependency_misconfigured:count[10m]) > 0
          and on (namespace, job, name) job:readyfx_dependency_in_use
        for: 1m
        annotations:
          summary: '{{ $labels.job }}: dependency {{ $labels.name }} is misconfigured'
          description: 'Waiting will not repair it. Replicas affected: {{ $value }}.'
          impact: &impact >-
            Without {{ $labels.name }}:
            {{ with printf "job:readyfx_dependency_impact{namespace=%q, job=%q, name=%q}" $labels.namespace $labels.job $labels.name | query -}}
            {{ . | first | label "impact" }}
            {{- else }}{{ if eq $labels.class "critical" -}}
            Requests that need it fail, and the service cannot do its work.
            {{- else -}}
            The features that use it fail or fall back, and the rest of the service works.
            {{- end }}{{ end }}
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxdependencymisconfigured

      # It begins with a replica that had been connected, and goes on when that one is replaced.
      - alert: ReadyfxDependencyDown
        expr: |
          last_over_time(job:readyfx_dependency_failing:count[10m]) > 0
          and on (namespace, job, name) job:readyfx_dependency_in_use
          and on (namespace, job, name) (
            (instance:readyfx{reading="state", state="down"} unless on (namespace, job, instance, name) instance:readyfx{reading="never_up"})
            or ALERTS{alertname="ReadyfxDependencyDown"}
          )
          unless on (namespace, job, name) ALERTS{alertname="ReadyfxDependencyMisconfigured", alertstate="firing"}
        for: 2m
        annotations:
          summary: '{{ $labels.job }}: dependency {{ $labels.name }} is down'
          description: 'Its checks fail, and calls to it are refused. Replicas affected: {{ $value }}.'
          impact: *impact
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxdependencydown

      # In an outage of replicas that had all been connected, it is not even pending.
      - alert: ReadyfxDependencyNeverConnected
        expr: |
          last_over_time(job:readyfx_dependency_failing:count[10m]) > 0
          and on (namespace, job, name) job:readyfx_dependency_in_use
          unless on (namespace, job, name) ALERTS{alertname="ReadyfxDependencyMisconfigured", alertstate="firing"}
          unless on (namespace, job, name) ALERTS{alertname="ReadyfxDependencyDown", alertstate="firing"}
          unless on (namespace, job, name) (
            ALERTS{alertname="ReadyfxDependencyDown"}
            unless on (namespace, job, name) (instance:readyfx{reading="never_up"} or instance:readyfx_dependency_unreached)
          )
        for: 3m
        annotations:
          summary: '{{ $labels.job }}: dependency {{ $labels.name }} has never connected'
          description: 'No check has passed since the start. Replicas affected: {{ $value }}.'
          impact: *impact
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxdependencyneverconnected

      # The window spans the moments in which a trial call has closed the circuit.
      - alert: ReadyfxCircuitOpen
        expr: |
          max_over_time(job:readyfx_dependency_circuit_open:count[2m])
          unless on (namespace, job, name) job:readyfx_dependency_off
        for: 5m
        annotations:
          summary: '{{ $labels.job }}: calls to {{ $labels.name }} fail while its checks pass'
          description: 'Its circuit keeps opening. Replicas affected: {{ $value }}.'
          impact: *impact
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxcircuitopen

      - alert: ReadyfxDependencyOverloaded
        expr: |
          job:readyfx_dependency_calls_shed:ratio2m > 0.01
          unless on (namespace, job, name) job:readyfx_dependency_off
          unless on (namespace, job, name) ALERTS{alertname="ReadyfxCircuitOpen", alertstate="firing"}
        for: 5m
        annotations:
          summary: '{{ $labels.job }}: dependency {{ $labels.name }} is overloaded'
          description: 'It gets more calls than it can serve in time. Calls shed: {{ $value | humanizePercentage }}.'
          impact: *impact
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxdependencyoverloaded

      # The window spans the gaps in a warning that comes and goes with the traffic. The warnings
      # before, during and just after an outage, an open circuit or an overload belong to that alert.
      - alert: ReadyfxDependencyWarning
        expr: |
          max_over_time(job:readyfx_dependency_warning:count[2m])
          unless on (namespace, job, name) job:readyfx_dependency_off
          unless on (namespace, job, name) last_over_time(
            ALERTS{alertname=~"ReadyfxCircuitOpen|ReadyfxDependency(Misconfigured|Down|NeverConnected|Overloaded)", alertstate="firing"}[2m]
          )
        for: 6m
        annotations:
          summary: '{{ $labels.job }}: dependency {{ $labels.name }} is up, but in trouble'
          description: 'The status page and the log name the cause. Replicas affected: {{ $value }}.'
          impact: *impact
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxdependencywarning

      - alert: ReadyfxCheckerStalled
        expr: |
          count by (namespace, job, name, class, severity) (
            instance:readyfx{reading="unchecked"}
            and on (namespace, job, instance, name) instance:readyfx{reading="state", state=~"up|down"}
            unless on (namespace, job, instance) instance:readyfx_draining
          )
        for: 2m
        annotations:
          summary: '{{ $labels.job }}: dependency {{ $labels.name }} is no longer checked'
          description: 'Its state is out of date, so an outage would go unseen. Replicas affected: {{ $value }}.'
          impact: *impact
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxcheckerstalled

      - alert: ReadyfxFlagsOnFallbacks
        expr: |
          sum by (namespace, job) (last_over_time(job_source:readyfx_flag_answers:rate5m{source!="provider"}[2m]))
            / sum by (namespace, job) (last_over_time(job_source:readyfx_flag_answers:rate5m[2m])) > 0.05
          unless on (namespace, job) job:readyfx_dependency_off{name="flags"}
        for: 10m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: flags are served from fallbacks'
          description: '{{ $value | humanizePercentage }} of answers do not come from the flag service.'
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxflagsonfallbacks

      # A new replica knows of no drift until it has evaluated the flag.
      - alert: ReadyfxPinDrift
        expr: |
          max_over_time(job:readyfx_flag_drift:count[10m])
          unless on (namespace, job) job:readyfx_dependency_off{name="flags"}
        for: 30m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: flag {{ $labels.key }} differs from its pin'
          description: A replica that starts without the flag service would serve the old value.
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxpindrift

      # In a long rollout some replica is always starting. So while others are turning ready,
      # only one that has itself been starting for 5m counts.
      - alert: ReadyfxStartStuck
        expr: |
          count by (namespace, job) (
            (
              instance:readyfx_starting
              unless on (namespace, job) time() - readyfx_start_timestamp_seconds - (readyfx_time_to_ready_seconds > 0) < 120
            )
            or (instance:readyfx_starting and time() - (readyfx_start_timestamp_seconds > 0) > 300)
          )
        for: 5m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: a start is stuck'
          description: 'Replicas that hang or keep failing before they are ready: {{ $value }}.'
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxstartstuck

      # A start that fails at once, as on a wrong password, is over before any scrape.
      - alert: ReadyfxReplicaSilent
        expr: |
          count by (namespace, job) (
            up == 0 and up offset 5m == 0 and max_over_time(up[5m]) == 0
            unless on (namespace, job, instance) instance:readyfx_starting
          )
          and on (namespace, job) last_over_time(job:readyfx_present[1d])
        for: 1m
        labels:
          severity: ticket
        annotations:
          summary: '{{ $labels.job }}: replicas cannot be scraped'
          description: 'No other alert can see them. Replicas affected: {{ $value }}.'
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxreplicasilent

      # It gives way to a page that names the critical dependency at fault.
      - alert: ReadyfxNoReplicaReady
        expr: |
          group by (namespace, job) (
            (up unless on (namespace, job, instance) instance:readyfx_draining) or instance:readyfx_starting
          )
          and on (namespace, job) last_over_time(job:readyfx_present[1d])
          unless on (namespace, job) readyfx_ready == 1
          unless on (namespace, job) ALERTS{alertname=~"ReadyfxDependency(Misconfigured|Down|NeverConnected)", alertstate="firing", class="critical", severity="page"}
        for: 5m
        labels:
          severity: page
        annotations:
          summary: '{{ $labels.job }}: no replica is ready'
          description: Every replica is starting, unready or silent.
          runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxnoreplicaready

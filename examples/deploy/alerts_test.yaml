# promtool test rules alerts_test.yaml
#
# Series have one sample a minute from minute 0, so "1x4" is five of them. "stale" is a replica
# that has gone. Most checks list every alert that fires, so one too many fails as well.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: an outage is one alert for all replicas, and resolves with it
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="down"}', values: 0 1x4 0x3}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="up"}', values: 1 0x4 1x3}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 1x9}
      - {series: 'readyfx_dependency_state{job="orders",instance="b",name="db",class="critical",severity="page",state="down"}', values: 0 1x4 0x3}
      - {series: 'readyfx_dependency_state{job="orders",instance="b",name="db",class="critical",severity="page",state="up"}', values: 1 0x4 1x3}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="b",name="db",class="critical",severity="page"}', values: 1x9}
      - {series: 'readyfx_dependency_info{job="orders",instance="a",name="db",class="critical",severity="page",impact="No \"orders\" <b>at all</b>, {{ 1 }}."}', values: 1x9}
      - {series: 'readyfx_dependency_info{job="billing",instance="c",name="db",class="critical",severity="page",impact="Invoices are late."}', values: 1x9}
    promql_expr_test:
      - expr: &firing count by (alertname, name, severity) (ALERTS{alertstate="firing"})
        eval_time: 2m
        exp_samples: []
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="ReadyfxDependencyDown",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 6m, exp_samples: []}
      - {expr: 'count by (alertname) (ALERTS)', eval_time: 2m, exp_samples: [{labels: '{alertname="ReadyfxDependencyDown"}', value: 1}]}
    alert_rule_test:
      - alertname: ReadyfxDependencyDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: orders, name: db, class: critical, severity: page}
            exp_annotations:
              summary: 'orders: dependency db is down'
              description: 'Its checks fail, and calls to it are refused. Replicas affected: 2.'
              impact: 'Without db: No "orders" <b>at all</b>, {{ 1 }}.'
              runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxdependencydown

  - name: the declared severity routes, and services stay apart
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="events",class="optional",severity="ticket",state="down"}', values: 1x5}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="mail",class="optional",severity="page",state="down"}', values: 1x5}
      - {series: 'readyfx_dependency_state{job="billing",instance="a",name="mail",class="optional",severity="page",state="down"}', values: 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ReadyfxDependencyDown",name="events",severity="ticket"}', value: 1}
          - {labels: '{alertname="ReadyfxDependencyDown",name="mail",severity="page"}', value: 2}

  - name: a blip raises nothing
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="down"}', values: 0 1 1 0 1 1 0}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="up"}', values: 1 0 0 1 0 0 1}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 3m, exp_samples: []}
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: []}

  - name: the same alert goes on while its replica drains and is replaced
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="down"}', values: 1x4 stale}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 1x4 stale}
      - {series: 'readyfx_phase{job="orders",instance="a",phase="draining"}', values: 0x3 1 stale}
      - {series: 'readyfx_dependency_state{job="orders",instance="b",name="db",class="critical",severity="page",state="down"}', values: _x8 1x15 0}
      - {series: 'readyfx_dependency_state{job="orders",instance="b",name="db",class="critical",severity="page",state="up"}', values: _x8 0x15 1}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="b",name="db",class="critical",severity="page"}', values: _x8 0x15 1440}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: [{labels: '{alertname="ReadyfxDependencyDown",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="ReadyfxDependencyDown",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 8m, exp_samples: [{labels: '{alertname="ReadyfxDependencyDown",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 23m, exp_samples: [{labels: '{alertname="ReadyfxDependencyDown",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 24m, exp_samples: []}

  - name: a service that is deleted stops alerting
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="down"}', values: 1x4 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 13m, exp_samples: [{labels: '{alertname="ReadyfxDependencyDown",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 16m, exp_samples: []}

  - name: a service that loses its dependencies while it is taken down raises nothing
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="down"}', values: 1 1 1 stale}
      - {series: 'readyfx_dependency_misconfigured{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 1 1 1 stale}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="mail",class="optional",severity="page",state="down"}', values: 1 1 1 stale}
      - {series: 'readyfx_phase{job="orders",instance="a",phase="draining"}', values: 0 1 1 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 1m, exp_samples: []}
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 5m, exp_samples: []}

  - name: tasks that each fail their start under a new address, with gaps between them
    interval: 1m
    input_series:
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="a"}', values: 0 stale}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="down"}', values: 1 stale}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 0 stale}
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="b"}', values: _x4 0 stale}
      - {series: 'readyfx_dependency_state{job="orders",instance="b",name="db",class="critical",severity="page",state="down"}', values: _x4 1 stale}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="b",name="db",class="critical",severity="page"}', values: _x4 0 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="ReadyfxDependencyNeverConnected",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="ReadyfxDependencyNeverConnected",name="db",severity="page"}', value: 1}]}

  - name: never connected, even when it only waits for another
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="events",class="optional",severity="ticket",state="down"}', values: 1x9}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="a",name="events",class="optional",severity="ticket"}', values: 0x9}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="mail",class="optional",severity="page",state="connecting"}', values: 1x9}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="a",name="mail",class="optional",severity="page"}', values: 0x9}
      - {series: 'readyfx_start_timestamp_seconds{job="orders",instance="a"}', values: 1x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="ReadyfxDependencyNeverConnected",name="events",severity="ticket"}', value: 1}]}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ReadyfxDependencyNeverConnected",name="events",severity="ticket"}', value: 1}
          - {labels: '{alertname="ReadyfxDependencyNeverConnected",name="mail",severity="page"}', value: 1}

  - name: misconfigured stands alone
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="down"}', values: 1x5 0}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="up"}', values: 0x5 1}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 0x5 360}
      - {series: 'readyfx_dependency_misconfigured{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 1x5 0}
      - {series: 'readyfx_dependency_state{job="orders",instance="b",name="db",class="critical",severity="page",state="down"}', values: 1x5 0}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="b",name="db",class="critical",severity="page"}', values: 1x6}
    promql_expr_test:
      - {expr: *firing, eval_time: 0m, exp_samples: []}
      - {expr: *firing, eval_time: 1m, exp_samples: [{labels: '{alertname="ReadyfxDependencyMisconfigured",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="ReadyfxDependencyMisconfigured",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 6m, exp_samples: []}

  - name: a crash loop beside a sound replica fires through its back-off, until it is rolled back
    interval: 1m
    input_series:
      - {series: 'up{job="orders",instance="old"}', values: 1x25}
      - {series: 'readyfx_ready{job="orders",instance="old"}', values: 1x25}
      - {series: 'readyfx_dependency_state{job="orders",instance="old",name="db",class="critical",severity="page",state="up"}', values: 1x25}
      - {series: 'up{job="orders",instance="new"}', values: 1 0x4 1 0x4 1 0x4 stale}
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="new"}', values: 0 stale _x4 0 stale _x4 0 stale _x4}
      - {series: 'readyfx_dependency_state{job="orders",instance="new",name="db",class="critical",severity="page",state="down"}', values: 1 stale _x4 1 stale _x4 1 stale _x4}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="new",name="db",class="critical",severity="page"}', values: 0 stale _x4 0 stale _x4 0 stale _x4}
    promql_expr_test:
      - {expr: *firing, eval_time: 3m, exp_samples: [{labels: '{alertname="ReadyfxDependencyNeverConnected",name="db",severity="page"}', value: 1}]}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ReadyfxDependencyNeverConnected",name="db",severity="page"}', value: 1}
          - {labels: '{alertname="ReadyfxStartStuck",severity="ticket"}', value: 1}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="ReadyfxDependencyNeverConnected",name="db",severity="page"}', value: 1}
          - {labels: '{alertname="ReadyfxStartStuck",severity="ticket"}', value: 1}
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="ReadyfxDependencyNeverConnected",name="db",severity="page"}', value: 1}
          - {labels: '{alertname="ReadyfxStartStuck",severity="ticket"}', value: 1}
      - {expr: *firing, eval_time: 18m, exp_samples: []}

  - name: a draining replica raises nothing
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_misconfigured{job="orders",instance="a",name="flags",class="optional",severity="ticket"}', values: 1x40}
      - {series: 'readyfx_dependency_breaker_state{job="orders",instance="a",name="flags",class="optional",severity="ticket",state="open"}', values: 1x40}
      - {series: 'readyfx_dependency_last_check_timestamp_seconds{job="orders",instance="a",name="flags",class="optional",severity="ticket"}', values: 1x40}
      - {series: 'readyfx_dependency_check_within_seconds{job="orders",instance="a",name="flags",class="optional",severity="ticket"}', values: 15x40}
      - {series: 'readyfx_flag_answers_total{job="orders",instance="a",source="pin"}', values: 0+60x40}
      - {series: 'readyfx_flag_drift{job="orders",instance="a",key="limit"}', values: 1x40}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="flags",class="optional",severity="ticket",state="up"}', values: 1x40}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="down"}', values: 1x40}
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="a"}', values: 0x40}
      - {series: 'up{job="orders",instance="a"}', values: 1x40}
      - {series: 'readyfx_ready{job="orders",instance="a"}', values: 0x40}
      - {series: 'readyfx_phase{job="orders",instance="a",phase="draining"}', values: 1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 40m, exp_samples: []}

  - name: a dependency that is Off raises nothing
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_breaker_state{job="orders",instance="a",name="flags",class="optional",severity="ticket",state="open"}', values: 1x40}
      - {series: 'readyfx_dependency_last_check_timestamp_seconds{job="orders",instance="a",name="flags",class="optional",severity="ticket"}', values: 1x40}
      - {series: 'readyfx_dependency_check_within_seconds{job="orders",instance="a",name="flags",class="optional",severity="ticket"}', values: 15x40}
      - {series: 'readyfx_flag_answers_total{job="orders",instance="a",source="pin"}', values: 0+60x40}
      - {series: 'readyfx_flag_drift{job="orders",instance="a",key="limit"}', values: 1x40}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="flags",class="optional",severity="ticket",state="off"}', values: 1x40}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="flags",class="optional",severity="ticket",state="up"}', values: 0x40}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="flags",class="optional",severity="ticket",state="down"}', values: 0x40}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="a",name="flags",class="optional",severity="ticket"}', values: 0x40}
      - {series: 'readyfx_start_timestamp_seconds{job="orders",instance="a"}', values: 1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 40m, exp_samples: []}

  - name: switching Off resolves at once
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="events",class="optional",severity="ticket",state="down"}', values: 1x5 0}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="events",class="optional",severity="ticket",state="off"}', values: 0x5 1}
      - {series: 'readyfx_dependency_state{job="orders",instance="b",name="events",class="optional",severity="ticket",state="up"}', values: 1x5 0}
      - {series: 'readyfx_dependency_state{job="orders",instance="b",name="events",class="optional",severity="ticket",state="off"}', values: 0x5 1}
      - {series: 'readyfx_dependency_breaker_state{job="orders",instance="b",name="events",class="optional",severity="ticket",state="open"}', values: 1x6}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ReadyfxDependencyDown",name="events",severity="ticket"}', value: 1}
          - {labels: '{alertname="ReadyfxCircuitOpen",name="events",severity="ticket"}', value: 1}
      - {expr: *firing, eval_time: 6m, exp_samples: []}

  - name: a circuit that keeps opening while checks pass, but not one left half-open and idle
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="up"}', values: 1x15}
      - {series: 'readyfx_dependency_breaker_state{job="orders",instance="a",name="db",class="critical",severity="page",state="open"}', values: 1 0 0 1 0 0 1 0x8}
      - {series: 'readyfx_dependency_breaker_state{job="orders",instance="a",name="db",class="critical",severity="page",state="half-open"}', values: 0 1 1 0 1 1 0 1x8}
      - {series: 'readyfx_dependency_calls_total{job="orders",instance="a",name="db",class="critical",severity="page",outcome="failure"}', values: 0+5x6 30x8}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="ReadyfxCircuitOpen",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 12m, exp_samples: []}

  - name: the open circuit of a dependency that is down adds nothing
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="down"}', values: 1x9}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="up"}', values: 0x9}
      - {series: 'readyfx_dependency_breaker_state{job="orders",instance="a",name="db",class="critical",severity="page",state="open"}', values: 1x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: [{labels: '{alertname="ReadyfxDependencyDown",name="db",severity="page"}', value: 1}]}

  - name: an overload is one alert for all replicas, in place of its warning
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_calls_shed_total{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 0+60x10 600x5}
      - {series: 'readyfx_dependency_calls_total{job="orders",instance="a",name="db",class="critical",severity="page",outcome="refused"}', values: 0+60x10 600x5}
      - {series: 'readyfx_dependency_calls_total{job="orders",instance="a",name="db",class="critical",severity="page",outcome="success"}', values: 0+60x16}
      - {series: 'readyfx_dependency_calls_shed_total{job="orders",instance="b",name="db",class="critical",severity="page"}', values: 0x16}
      - {series: 'readyfx_dependency_calls_total{job="orders",instance="b",name="db",class="critical",severity="page",outcome="success"}', values: 0+120x16}
      - {series: 'readyfx_dependency_warning{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 0 1x9 0x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 9m, exp_samples: [{labels: '{alertname="ReadyfxDependencyOverloaded",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 15m, exp_samples: []}
    alert_rule_test:
      - alertname: ReadyfxDependencyOverloaded
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: orders, name: db, class: critical, severity: page}
            exp_annotations:
              summary: 'orders: dependency db is overloaded'
              description: 'It gets more calls than it can serve in time. Calls shed: 25%.'
              impact: 'Without db: Requests that need it fail, and the service cannot do its work.'
              runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxdependencyoverloaded

  - name: shedding is no overload if it is brief, slight, or on a draining replica
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_calls_shed_total{job="orders",instance="a",name="brief",class="critical",severity="page"}', values: 0 600x9}
      - {series: 'readyfx_dependency_calls_total{job="orders",instance="a",name="brief",class="critical",severity="page",outcome="success"}', values: 0+600x10}
      - {series: 'readyfx_dependency_calls_shed_total{job="orders",instance="a",name="slight",class="critical",severity="page"}', values: 0+1x10}
      - {series: 'readyfx_dependency_calls_total{job="orders",instance="a",name="slight",class="critical",severity="page",outcome="success"}', values: 0+600x10}
      - {series: 'readyfx_dependency_calls_shed_total{job="orders",instance="b",name="db",class="critical",severity="page"}', values: 0+60x10}
      - {series: 'readyfx_dependency_calls_total{job="orders",instance="b",name="db",class="critical",severity="page",outcome="refused"}', values: 0+60x10}
      - {series: 'readyfx_phase{job="orders",instance="b",phase="draining"}', values: 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: []}
      - {expr: *firing, eval_time: 9m, exp_samples: []}

  - name: a warning is one alert for all replicas, even if it comes and goes
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_warning{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 1 0 1 0 1 0 1 0 1 0x5}
      - {series: 'readyfx_dependency_warning{job="orders",instance="b",name="db",class="critical",severity="page"}', values: 1 0 1 0 1 0 1 0 1 0x5}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="ReadyfxDependencyWarning",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 9m, exp_samples: [{labels: '{alertname="ReadyfxDependencyWarning",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 11m, exp_samples: []}
    alert_rule_test:
      - alertname: ReadyfxDependencyWarning
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: orders, name: db, class: critical, severity: page}
            exp_annotations:
              summary: 'orders: dependency db is up, but in trouble'
              description: 'The status page and the log name the cause. Replicas affected: 2.'
              impact: 'Without db: Requests that need it fail, and the service cannot do its work.'
              runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxdependencywarning

  - name: a warning raises nothing if it is brief, on a draining replica, or ended by a switch
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_warning{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 1 1 1 0x6}
      - {series: 'readyfx_dependency_warning{job="orders",instance="b",name="db",class="critical",severity="page"}', values: 1x9}
      - {series: 'readyfx_phase{job="orders",instance="b",phase="draining"}', values: 1x9}
      - {series: 'readyfx_dependency_warning{job="orders",instance="a",name="events",class="optional",severity="ticket"}', values: 1x5 0x3}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="events",class="optional",severity="ticket",state="off"}', values: 0x5 1x3}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: []}
      - {expr: *firing, eval_time: 9m, exp_samples: []}

  - name: a warning gives way to an open circuit, and is raised if it outlasts it
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_warning{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 1x25}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="up"}', values: 1x25}
      - {series: 'readyfx_dependency_breaker_state{job="orders",instance="a",name="db",class="critical",severity="page",state="open"}', values: 0 1x7 0x16}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="ReadyfxCircuitOpen",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 13m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="ReadyfxDependencyWarning",name="db",severity="page"}', value: 1}]}

  - name: a warning gives way to an outage on another replica
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_warning{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 1x9}
      - {series: 'readyfx_dependency_state{job="orders",instance="b",name="db",class="critical",severity="page",state="down"}', values: 1x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: [{labels: '{alertname="ReadyfxDependencyDown",name="db",severity="page"}', value: 1}]}

  - name: a warning does not explain why no replica is ready
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_warning{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 1x9}
      - {series: 'up{job="orders",instance="a"}', values: 1x9}
      - {series: 'readyfx_ready{job="orders",instance="a"}', values: 0x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: [{labels: '{alertname="ReadyfxDependencyWarning",name="db",severity="page"}', value: 1}, {labels: '{alertname="ReadyfxNoReplicaReady",severity="page"}', value: 1}]}

  - name: a stalled checker, but not one that is slow by declaration
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="up"}', values: 1x10}
      - {series: 'readyfx_dependency_last_check_timestamp_seconds{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 1 60 120x6 540 600}
      - {series: 'readyfx_dependency_check_within_seconds{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 15x10}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="events",class="optional",severity="ticket",state="up"}', values: 1x10}
      - {series: 'readyfx_dependency_last_check_timestamp_seconds{job="orders",instance="a",name="events",class="optional",severity="ticket"}', values: 1x10}
      - {series: 'readyfx_dependency_check_within_seconds{job="orders",instance="a",name="events",class="optional",severity="ticket"}', values: 3600x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="ReadyfxCheckerStalled",name="db",severity="page"}', value: 1}]}
      - {expr: *firing, eval_time: 9m, exp_samples: []}

  - name: flags on fallbacks, across a replacement
    interval: 1m
    input_series:
      - {series: 'readyfx_flag_answers_total{job="orders",instance="a",source="last"}', values: 0+60x12 stale}
      - {series: 'readyfx_flag_answers_total{job="orders",instance="a",source="provider"}', values: 9x12 stale}
      - {series: 'readyfx_flag_answers_total{job="orders",instance="b",source="pin"}', values: _x14 0+60x5 300x10}
      - {series: 'readyfx_flag_answers_total{job="orders",instance="b",source="provider"}', values: _x14 0x5 60+60x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="ReadyfxFlagsOnFallbacks",severity="ticket"}', value: 1}]}
      - {expr: *firing, eval_time: 14m, exp_samples: [{labels: '{alertname="ReadyfxFlagsOnFallbacks",severity="ticket"}', value: 1}]}
      - {expr: *firing, eval_time: 19m, exp_samples: [{labels: '{alertname="ReadyfxFlagsOnFallbacks",severity="ticket"}', value: 1}]}
      - {expr: *firing, eval_time: 27m, exp_samples: []}

  - name: static pins and a few fallbacks are in order
    interval: 1m
    input_series:
      - {series: 'readyfx_flag_answers_total{job="orders",instance="a",source="static"}', values: 0+900x15}
      - {series: 'readyfx_flag_answers_total{job="orders",instance="a",source="provider"}', values: 0+100x15}
      - {series: 'readyfx_flag_answers_total{job="orders",instance="a",source="pin"}', values: 0+1x15}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}

  - name: drift, while a new replica has yet to evaluate the flag
    interval: 1m
    input_series:
      - {series: 'readyfx_flag_drift{job="orders",instance="a",key="limit"}', values: 1x31 stale}
      - {series: 'readyfx_flag_drift{job="orders",instance="b",key="limit"}', values: _x32 0x3 1x4 0x15}
      - {series: 'readyfx_flag_drift{job="orders",instance="b",key="other"}', values: 0x55}
    promql_expr_test:
      - {expr: *firing, eval_time: 29m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="ReadyfxPinDrift",severity="ticket"}', value: 1}]}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="ReadyfxPinDrift",severity="ticket"}', value: 1}]}
      - {expr: *firing, eval_time: 52m, exp_samples: []}

  - name: a start that hangs, with no replica to serve
    interval: 1m
    input_series:
      - {series: 'up{job="orders",instance="a"}', values: 1x9}
      - {series: 'readyfx_ready{job="orders",instance="a"}', values: 0x7 1 1}
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="a"}', values: 0x7 450 450}
      - {series: 'readyfx_start_timestamp_seconds{job="orders",instance="a"}', values: 1x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="ReadyfxStartStuck",severity="ticket"}', value: 1}
          - {labels: '{alertname="ReadyfxNoReplicaReady",severity="page"}', value: 1}
      - {expr: *firing, eval_time: 8m, exp_samples: []}

  - name: a long rollout is not stuck
    interval: 1m
    input_series:
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="a"}', values: 0 0 100x12}
      - {series: 'readyfx_start_timestamp_seconds{job="orders",instance="a"}', values: 1x14}
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="b"}', values: _x2 0 0 100x12}
      - {series: 'readyfx_start_timestamp_seconds{job="orders",instance="b"}', values: _x2 121x14}
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="c"}', values: _x4 0 0 100x12}
      - {series: 'readyfx_start_timestamp_seconds{job="orders",instance="c"}', values: _x4 241x14}
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="d"}', values: _x6 0 0 100x12}
      - {series: 'readyfx_start_timestamp_seconds{job="orders",instance="d"}', values: _x6 361x14}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 7m, exp_samples: []}

  - name: one replica is stuck while others turn ready
    interval: 1m
    input_series:
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="a"}', values: 0x12}
      - {series: 'readyfx_start_timestamp_seconds{job="orders",instance="a"}', values: 1x12}
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="b"}', values: 5x12}
      - {series: 'readyfx_start_timestamp_seconds{job="orders",instance="b"}', values: 1+60x12}
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="ReadyfxStartStuck",severity="ticket"}', value: 1}]}

  - name: a misconfigured crash loop
    interval: 1m
    input_series:
      - {series: 'up{job="orders",instance="a"}', values: 1 0x4 1 0x4}
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="a"}', values: 0 stale _x4 0 stale}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 0 stale _x4 0 stale}
      - {series: 'readyfx_dependency_misconfigured{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 1 stale _x4 1 stale}
      - {series: 'readyfx_dependency_state{job="orders",instance="old",name="db",class="critical",severity="page",state="up"}', values: 1x11}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: [{labels: '{alertname="ReadyfxDependencyMisconfigured",name="db",severity="page"}', value: 1}]}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="ReadyfxDependencyMisconfigured",name="db",severity="page"}', value: 1}
          - {labels: '{alertname="ReadyfxStartStuck",severity="ticket"}', value: 1}

  - name: a dependency that came up, or was switched Off, is not blamed for a slow start
    interval: 1m
    input_series:
      - {series: 'readyfx_time_to_ready_seconds{job="orders",instance="a"}', values: 0x6}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="down"}', values: 1 0x5}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="up"}', values: 0 1x5}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="a",name="db",class="critical",severity="page"}', values: 0 60x5}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="events",class="optional",severity="ticket",state="down"}', values: 1 0x5}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="events",class="optional",severity="ticket",state="off"}', values: 0 1x5}
      - {series: 'readyfx_dependency_last_success_timestamp_seconds{job="orders",instance="a",name="events",class="optional",severity="ticket"}', values: 0x6}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="ReadyfxStartStuck",severity="ticket"}', value: 1}]}

  - name: starts that fail unseen
    interval: 1m
    input_series:
      - {series: 'up{job="orders",instance="old"}', values: 1x7 stale}
      - {series: 'readyfx_ready{job="orders",instance="old"}', values: 1x7 stale}
      - {series: 'up{job="orders",instance="new"}', values: 0x20}
      - {series: 'up{job="not-readyfx",instance="a"}', values: 0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="ReadyfxReplicaSilent",severity="ticket"}', value: 1}]}
      - expr: *firing
        eval_time: 13m
        exp_samples:
          - {labels: '{alertname="ReadyfxReplicaSilent",severity="ticket"}', value: 1}
          - {labels: '{alertname="ReadyfxNoReplicaReady",severity="page"}', value: 1}

  - name: a page that names the dependency is the only page
    interval: 1m
    input_series:
      - {series: 'up{job="orders",instance="a"}', values: 1x9}
      - {series: 'readyfx_ready{job="orders",instance="a"}', values: 0x9}
      - {series: 'readyfx_dependency_state{job="orders",instance="a",name="db",class="critical",severity="page",state="down"}', values: 1x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: [{labels: '{alertname="ReadyfxDependencyDown",name="db",severity="page"}', value: 1}]}

  - name: an optional dependency's alert says what is lost, also for a replica that does not tell
    interval: 1m
    input_series:
      - {series: 'readyfx_dependency_misconfigured{namespace="shop",job="orders",instance="a",name="mail",class="optional",severity="ticket"}', values: 1x3}
      - {series: 'readyfx_dependency_state{namespace="shop",job="orders",instance="a",name="mail",class="optional",severity="ticket",state="down"}', values: 1x3}
    alert_rule_test:
      - alertname: ReadyfxDependencyMisconfigured
        eval_time: 2m
        exp_alerts:
          - exp_labels: {namespace: shop, job: orders, name: mail, class: optional, severity: ticket}
            exp_annotations:
              summary: 'orders: dependency mail is misconfigured'
              description: 'Waiting will not repair it. Replicas affected: 1.'
              impact: 'Without mail: The features that use it fail or fall back, and the rest of the service works.'
              runbook_url: https://github.com/readyfx/readyfx/blob/main/docs/alerts.md#readyfxdependencymisconfigured

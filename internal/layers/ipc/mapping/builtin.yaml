# The conventions that svcmap knows. docs/ipc.md explains the keys; a user's file has the same form.
mappings:
  - &istio
    name: istio
    side: caller
    when: {reporter: source}
    # What a waypoint or an egress gateway passes on is its callers' traffic.
    unless: {source_workload: &passing "(.*-)?waypoint|.*egressgateway", destination_workload: *passing}
    requests: istio_requests_total
    connections: istio_tcp_connections_opened_total
    latency: {istio_request_duration_milliseconds: ms, istio_request_duration_seconds: s}
    caller:
      - "{source_workload_namespace}/{source_canonical_service}"
      - "{source_workload_namespace}/{source_app}"
      - "{source_workload_namespace}/{source_workload}"
    callee:
      - "{destination_workload_namespace}/{destination_canonical_service}"
      - "{destination_workload_namespace}/{destination_app}"
      - "{destination_workload_namespace}/{destination_workload}"
    host: "{destination_service}"
    protocol: "{request_protocol}"
    endpoint: "{request_operation}"
    failed: {response_code: "5..|0", grpc_response_status: &grpc-faults "2|4|12|13|14|15"}
    excused: {response_code: "4.."}
    refused: {response_flags: &envoy-refused "(.*,)?(UH|UF|UC|UR|UO|NC|DF)(,.*)?", grpc_response_status: "14"}
    # DC is a caller that hung up.
    timed_out: {response_flags: &envoy-timed-out "(.*,)?(UT|UMSDR|DT|DC)(,.*)?", response_code: "504", grpc_response_status: "4"}
    undelivered: &envoy-undelivered {response_flags: "(.*,)?(UH|UF|UO|NR|NC|FI|RL|UAEX|RLSE|DF|DO)(,.*)?"}
  - {<<: *istio, side: callee, when: {source_workload: *passing}, unless: {}, caller: []}
  - {<<: *istio, when: {reporter: source, destination_workload: *passing}, unless: {}, callee: []}
  - {<<: *istio, side: callee, when: {reporter: destination}, undelivered: {}}
  - {<<: *istio, name: istio-waypoint, when: {reporter: waypoint}, undelivered: {}}

  - &linkerd
    name: linkerd
    side: caller
    when: {direction: outbound}
    requests: response_total
    latency: {response_latency_ms: ms}
    caller: ["{namespace}/{deployment}", "{namespace}/{statefulset}", "{namespace}/{daemonset}", "{namespace}/{cronjob}", "{namespace}/{app}"]
    callee: ["{dst_namespace}/{dst_deployment}", "{dst_namespace}/{dst_statefulset}", "{dst_namespace}/{dst_daemonset}"]
    host: ["{dst_namespace}/{dst_service}", "{authority}"]
    account: "{dst_namespace}/{dst_serviceaccount}"
    protocol: http
    failed: {classification: failure}
    # A service profile may classify any status as a failure.
    excused: {status_code: "4..", grpc_status: "1|3|5|6|7|8|9|10|11|16"}
    refused: {grpc_status: "14", error: "(?i).*fail-?fast.*"}
    timed_out: {status_code: "504", grpc_status: "4"}
    error_type: "{error}"
  - <<: *linkerd
    side: callee
    when: {direction: inbound}
    # The proxy's own ports, and a service account that any workload may have.
    unless: {target_port: "4190|4191", client_id: 'default\..*'}
    caller: "{client_id}"
    callee: ["{namespace}/{deployment}", "{namespace}/{statefulset}", "{namespace}/{daemonset}", "{namespace}/{app}"]
    host: "{authority}"
    account: []

  - &hubble
    name: hubble
    side: caller
    when: {reporter: client}
    unless: {source: "reserved:.*", destination: "reserved:.*"}
    requests: hubble_http_requests_total
    latency: {hubble_http_request_duration_seconds: s}
    caller: ["{source_namespace}/{source_workload}", "{source_namespace}/{source_app}", "{source_namespace}/{source_pod}", "{source}"]
    callee:
      - "{destination_namespace}/{destination_workload}"
      - "{destination_namespace}/{destination_app}"
      - "{destination_namespace}/{destination_pod}"
      - "{destination}"
    protocol: http
    failed: {status: "5.."}
    timed_out: {status: "504"}
  - {<<: *hubble, side: callee, when: {reporter: server}}

  - &ingress
    name: ingress-nginx
    proxy: nginx
    side: caller
    # Prometheus renames the labels that the controller's own Service has too.
    when: {exported_service: ".+"}
    unless: {exported_service: "-"}
    requests: nginx_ingress_controller_requests
    latency: {nginx_ingress_controller_request_duration_seconds: s}
    caller: "{controller_namespace}/{controller_pod}"
    host: ["{exported_namespace}/{exported_service}", "{namespace}/{exported_service}"]
    protocol: http
    failed: {status: "5.."}
    timed_out: {status: "504"}
  - <<: *ingress
    when: {exported_service: ""}
    unless: {service: "-|.*controller-metrics"}
    host: ["{exported_namespace}/{service}", "{namespace}/{service}"]

  - &haproxy
    name: haproxy
    proxy: haproxy
    side: caller
    when: {proxy: "(?P<name>.+)"}
    unless: {proxy: &haproxy-own "(?i)(haproxy.?)?(stats|prometheus|metrics|exporter)", backend: *haproxy-own}
    requests: haproxy_backend_http_responses_total
    caller: ["{namespace}/{pod}", "{service_name}", "{job}", haproxy]
    host: "{name}"
    protocol: http
    failed: {code: 5xx}
  - {<<: *haproxy, requests: [], connections: haproxy_backend_connection_attempts_total, protocol: []}
  # The separate exporter, and OpenShift's router, whose backend is only a scheme.
  - {<<: *haproxy, when: {backend: "(?P<name>.+)"}, host: ["{exported_namespace}/{route}", "{namespace}/{route}", "{name}"]}

  - name: envoy
    proxy: envoy
    side: caller
    when: {envoy_cluster_name: 'outbound\|(?P<port>\d+)\|[^|]*\|(?P<name>.+)|(http|grpc)route/(?P<route>[^/]+/[^/]+)/.*|(?P<plain>.+)'}
    # Its control plane, its own pages, and the application beside a sidecar.
    unless: {envoy_cluster_name: '(xds|sds)([-_].*)?|ads_cluster|(self_|envoy_)?admin(_port_cluster)?|(local_)?agent|prometheus_.*|local_app|inbound\W.*|localhost.*|contour'}
    requests: envoy_cluster_upstream_rq_xx
    connections: envoy_cluster_upstream_cx_total
    latency: {envoy_cluster_upstream_rq_time: ms}
    caller: ["{consul_source_service}", "{namespace}/{pod}", "{service_name}", "{job}", envoy]
    host: ["{consul_destination_service}", "{name}:{port}", "{route}", "{plain}"]
    failed: {envoy_response_code_class: "5"}

  - &graph
    name: service-graph
    side: caller
    requests: traces_service_graph_request_total
    errors: traces_service_graph_request_failed_total
    latency: {traces_service_graph_request_client_seconds: s, traces_service_graph_request_client: s}
    # "user" stands for whoever began a trace. What svcmap itself exports must not come back in.
    unless: {client: user, origin: svcmap}
    caller: ["{client_service_namespace}/{client}", "{client}"]
    callee: ["{server_service_namespace}/{server}", "{server}"]
    environment: ["{client_deployment_environment_name}", "{client_deployment_environment}", "{deployment_environment_name}", "{deployment_environment}"]
    callee_environment: ["{server_deployment_environment_name}", "{server_deployment_environment}"]

  - &client
    name: otel
    side: caller
    latency: {http_client_request_duration: s, http_client_request_duration_seconds: s}
    caller: &local ["{service_namespace}/{service_name}", "{k8s_namespace_name}/{service_name}", "{service_name}", "{job}"]
    callee: ["{service_peer_namespace}/{service_peer_name}", "{service_peer_name}", "{peer_service}"]
    host: ["{server_address}", "{net_peer_name}", "{http_host}"]
    port: ["{server_port}", "{net_peer_port}"]
    namespace: "{k8s_namespace_name}"
    machine: "{host_name}"
    environment: ["{deployment_environment_name}", "{deployment_environment}"]
    resource:
      version: "{service_version}"
      team: ["{team}", "{service_team}"]
      cluster: "{k8s_cluster_name}"
      zone: "{cloud_availability_zone}"
    protocol: http
    endpoint: ["{http_request_method} {url_template}", "{http_request_method} {http_route}", "{http_method} {http_route}", "{url_template}", "{http_route}"]
    failed: {http_response_status_code: "5..", http_status_code: "5..", error_type: ".+", status_code: "(?i)error"}
    excused: {http_response_status_code: "4..", http_status_code: "4..", error_type: '[1-4]\d\d'}
    # Node's http gives only the class of a socket's error. Its fetch gives a DOMException's code: 20 for an abort, 23 for a timeout.
    refused: {error_type: "Error|AggregateError|UND_ERR_SOCKET"}
    timed_out: {http_response_status_code: "504", http_status_code: "504", error_type: "504|20|23|AbortError|UND_ERR_ABORTED"}
    error_type: "{error_type}"
  - {<<: *client, name: otel-old, latency: {http_client_duration: ms, http_client_duration_milliseconds: ms}}
  - {<<: *client, name: hertz, latency: {}, requests: http_client_request_count_total, undelivered: &unanswered {http_status_code: ""}, refused: *unanswered}
  - &server
    <<: *client
    side: callee
    latency: {http_server_request_duration: s, http_server_request_duration_seconds: s}
    caller: ["{service_peer_namespace}/{service_peer_name}", "{peer_service_namespace}/{peer_service}", "{service_peer_name}", "{peer_service}", "{client_address}"]
    callee: *local
    host: []
    served: true
    # A server's exception tells of its own dependencies.
    refused: {}
    timed_out: {http_response_status_code: "504", http_status_code: "504"}
    error_type: []
  - {<<: *server, name: otel-old, latency: {http_server_duration: ms, http_server_duration_milliseconds: ms}}
  - {<<: *server, name: hertz, latency: {}, requests: http_server_request_count_total}

  - &rpc-client
    <<: *client
    latency: {rpc_client_call_duration: s, rpc_client_call_duration_seconds: s}
    protocol: &rpc-protocol ["{rpc_system_name}", "{rpc_system}", rpc]
    rpc_service: &rpc-service ["{rpc_service}", "{rpc_method}"]
    endpoint: &rpc-endpoint ["{rpc_service}/{rpc_method}", "{rpc_method}"]
    failed: &rpc-failed
      rpc_grpc_status_code: *grpc-faults
      rpc_status_code: &grpc-names "2|4|12|13|14|15|UNKNOWN|DEADLINE_EXCEEDED|UNIMPLEMENTED|INTERNAL|UNAVAILABLE|DATA_LOSS"
      rpc_response_status_code: *grpc-names
    refused: {rpc_grpc_status_code: "14", rpc_status_code: "14|UNAVAILABLE", rpc_response_status_code: "14|UNAVAILABLE"}
    timed_out: &rpc-timed-out {rpc_grpc_status_code: "4", rpc_status_code: "4|DEADLINE_EXCEEDED", rpc_response_status_code: "4|DEADLINE_EXCEEDED"}
  - {<<: *rpc-client, name: otel-old, latency: {rpc_client_duration: ms, rpc_client_duration_milliseconds: ms, rpc_client_duration_seconds: s}}
  - &rpc-server
    <<: *server
    latency: {rpc_server_call_duration: s, rpc_server_call_duration_seconds: s}
    protocol: *rpc-protocol
    rpc_service: *rpc-service
    endpoint: *rpc-endpoint
    failed: *rpc-failed
    timed_out: *rpc-timed-out
  - {<<: *rpc-server, name: otel-old, latency: {rpc_server_duration: ms, rpc_server_duration_milliseconds: ms, rpc_server_duration_seconds: s}}

  - <<: *client
    latency: {db_client_operation_duration: s, db_client_operation_duration_seconds: s}
    protocol: ["{db_system_name}", "{db_system}"]
    endpoint: "{db_operation_name}"
    database: true
    failed: {error_type: ".+"}
    # PostgreSQL's codes for a connection that failed or was turned away, and for a cancelled statement.
    refused: {error_type: "08...|53300|57P0[1-3]"}
    timed_out: {error_type: "57014"}

  - &spectator
    name: spectator
    side: caller
    requests: [ipc_client_call, ipc_client_call_count, ipc_client_call_seconds_count]
    latency: {ipc_client_call: s, ipc_client_call_seconds: s}
    when: {statistic: "count|", http_status: "|[1-4].."}
    caller: &app ["{nf_app}", "{application}", "{service_name}", "{job}"]
    callee: ["{ipc_server_app}", "{ipc_server_cluster}", "{ipc_vip}"]
    protocol: "{ipc_protocol}"
    endpoint: "{ipc_endpoint}"
    failed: {ipc_result: failure}
    excused: {http_status: "4..", ipc_status: "bad_request|access_denied|throttled|cancelled"}
    refused: {ipc_status: connection_error}
    timed_out: {ipc_status: timeout, http_status: "504"}
    undelivered: {ipc_status: connection_error}
  - &spectator-server
    <<: *spectator
    side: callee
    requests: [ipc_server_call, ipc_server_call_count, ipc_server_call_seconds_count]
    latency: {ipc_server_call: s, ipc_server_call_seconds: s}
    caller: ["{ipc_client_app}", "{ipc_client_cluster}"]
    callee: *app
    served: true
    refused: {}
    undelivered: {}
  # Some exceptions are called bad_request or access_denied too. Those have a 5xx, or a status that is none.
  - {<<: *spectator, when: {statistic: "count|"}, excused: {}}
  - {<<: *spectator-server, when: {statistic: "count|"}, excused: {}}

  # The lines of access logs. docs/access-logs.md has their labels.
  - &logged
    name: aws-elb-log
    proxy: aws-elb
    side: caller
    when: {format: aws-elb}
    latency: {access_log_request_seconds: s}
    connections: access_log_connection_count
    client: "{client}"
    host: "{upstream}"
    protocol: "{protocol}"
    # 460 and 499 are a client that hung up.
    failed: {status: "5..|460"}
    timed_out: {status: "504|460"}
    refused: {response_flags: unanswered}
  - {<<: *logged, name: nginx-log, proxy: nginx, when: {format: nginx}, failed: {status: "5..|499"}, timed_out: {status: "504|499"}}
  - <<: *logged
    name: haproxy-log
    proxy: haproxy
    when: {format: haproxy}
    failed: {status: "5..|0", response_flags: "(S[CH]|s[QCH]|C[QCH]).*"}
    timed_out: {status: "504", response_flags: "(s[QCH]|C[QCH]).*"}
    refused: {response_flags: "S[CH].*"}
  - &envoy-logged
    <<: *logged
    name: envoy-log
    proxy: envoy
    when: {format: envoy, direction: outbound}
    failed: {status: "5..|0"}
    refused: {response_flags: *envoy-refused}
    timed_out: {response_flags: *envoy-timed-out, status: "504"}
    undelivered: *envoy-undelivered
  - {<<: *envoy-logged, side: callee, when: {format: envoy, direction: inbound}, undelivered: {}}

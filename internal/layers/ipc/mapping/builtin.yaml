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
    undelivered: {response_flags: "(.*,)?(UH|UF|UO|NR|NC|FI|RL|UAEX|RLSE|DF|DO)(,.*)?"}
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
  - <<: *linkerd
    side: callee
    when: {direction: inbound}
    # The proxy's own ports, and a service account that any workload may have.
    unless: {target_port: "4190|4191", client_id: 'default\..*'}
    caller: "{client_id}"
    callee: ["{namespace}/{deployment}", "{namespace}/{statefulset}", "{namespace}/{daemonset}", "{namespace}/{app}"]
    host: "{authority}"
    account: []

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
    failed: {http_response_status_code: "5..", http_status_code: "5..", error_type: "[^1-4].*", status_code: "(?i)error"}
  - {<<: *client, name: otel-old, latency: {http_client_duration: ms, http_client_duration_milliseconds: ms}}
  - {<<: *client, name: hertz, latency: {}, requests: http_client_request_count_total, undelivered: {http_status_code: ""}}
  - &server
    <<: *client
    side: callee
    latency: {http_server_request_duration: s, http_server_request_duration_seconds: s}
    caller: ["{service_peer_namespace}/{service_peer_name}", "{peer_service_namespace}/{peer_service}", "{service_peer_name}", "{peer_service}", "{client_address}"]
    callee: *local
    host: []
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
  - {<<: *rpc-client, name: otel-old, latency: {rpc_client_duration: ms, rpc_client_duration_milliseconds: ms, rpc_client_duration_seconds: s}}
  - &rpc-server
    <<: *server
    latency: {rpc_server_call_duration: s, rpc_server_call_duration_seconds: s}
    protocol: *rpc-protocol
    rpc_service: *rpc-service
    endpoint: *rpc-endpoint
    failed: *rpc-failed
  - {<<: *rpc-server, name: otel-old, latency: {rpc_server_duration: ms, rpc_server_duration_milliseconds: ms, rpc_server_duration_seconds: s}}

  - <<: *client
    latency: {db_client_operation_duration: s, db_client_operation_duration_seconds: s}
    protocol: ["{db_system_name}", "{db_system}"]
    endpoint: "{db_operation_name}"
    database: true
    failed: {error_type: ".+"}

  - &spectator
    name: spectator
    side: caller
    requests: [ipc_client_call, ipc_client_call_count, ipc_client_call_seconds_count]
    latency: {ipc_client_call: s, ipc_client_call_seconds: s}
    when: {statistic: "count|"}
    caller: &app ["{nf_app}", "{application}", "{service_name}", "{job}"]
    callee: ["{ipc_server_app}", "{ipc_server_cluster}", "{ipc_vip}"]
    protocol: "{ipc_protocol}"
    endpoint: "{ipc_endpoint}"
    failed: {ipc_result: failure}
    undelivered: {ipc_status: connection_error}
  - <<: *spectator
    side: callee
    requests: [ipc_server_call, ipc_server_call_count, ipc_server_call_seconds_count]
    latency: {ipc_server_call: s, ipc_server_call_seconds: s}
    caller: ["{ipc_client_app}", "{ipc_client_cluster}"]
    callee: *app
    undelivered: {}

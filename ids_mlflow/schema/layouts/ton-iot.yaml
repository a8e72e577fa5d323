title: TON_IoT, the network files
source: https://research.unsw.edu.au/projects/toniot-datasets
checked: real header
signature: [conn_state, src_ip_bytes, dst_ip_bytes]
columns:
  ts: time
  src_ip: source address
  src_port: source port
  dst_ip: destination address
  dst_port: destination port
  proto:
  service:
  duration:
  src_bytes:
  dst_bytes:
  conn_state:
  missed_bytes:
  src_pkts:
  src_ip_bytes:
  dst_pkts:
  dst_ip_bytes:
  dns_query: {role: ignored, why: "names a host or its software"}
  dns_qclass:
  dns_qtype:
  dns_rcode:
  dns_AA:
  dns_RD:
  dns_RA:
  dns_rejected:
  ssl_version:
  ssl_cipher:
  ssl_resumed:
  ssl_established:
  ssl_subject: {role: ignored, why: "names a host or its software"}
  ssl_issuer: {role: ignored, why: "names a host or its software"}
  http_trans_depth:
  http_method:
  http_uri: {role: ignored, why: "payload, not a flow statistic"}
  http_referrer: {role: ignored, why: "payload, not a flow statistic"}
  http_version:
  http_request_body_len:
  http_response_body_len:
  http_status_code:
  http_user_agent: {role: ignored, why: "names a host or its software"}
  http_orig_mime_types:
  http_resp_mime_types:
  weird_name:
  weird_addl: {role: ignored, why: "payload, not a flow statistic"}
  weird_notice:
  label: flag
  type: label

title: NFStream's flows
source: https://github.com/nfstream/nfstream/blob/037ab5ded51a1612e35aa8b8da78ffd72b0b09de/nfstream/flow.py
checked: real file
signature: [bidirectional_packets, src2dst_bytes]
columns:
  id: identifier
  expiration_id:
  src_ip: source address
  src_mac: identifier
  src_oui: identifier
  src_port: source port
  dst_ip: destination address
  dst_mac: identifier
  dst_oui: identifier
  dst_port: destination port
  protocol:
  ip_version:
  vlan_id: identifier
  tunnel_id: identifier
  bidirectional_first_seen_ms: time
  bidirectional_last_seen_ms: identifier
  bidirectional_duration_ms:
  bidirectional_packets:
  bidirectional_bytes:
  src2dst_first_seen_ms: identifier
  src2dst_last_seen_ms: identifier
  src2dst_duration_ms:
  src2dst_packets:
  src2dst_bytes:
  dst2src_first_seen_ms: identifier
  dst2src_last_seen_ms: identifier
  dst2src_duration_ms:
  dst2src_packets:
  dst2src_bytes:
  # With statistical analysis.
  bidirectional_min_ps:
  bidirectional_mean_ps:
  bidirectional_stddev_ps:
  bidirectional_max_ps:
  src2dst_min_ps:
  src2dst_mean_ps:
  src2dst_stddev_ps:
  src2dst_max_ps:
  dst2src_min_ps:
  dst2src_mean_ps:
  dst2src_stddev_ps:
  dst2src_max_ps:
  bidirectional_min_piat_ms:
  bidirectional_mean_piat_ms:
  bidirectional_stddev_piat_ms:
  bidirectional_max_piat_ms:
  src2dst_min_piat_ms:
  src2dst_mean_piat_ms:
  src2dst_stddev_piat_ms:
  src2dst_max_piat_ms:
  dst2src_min_piat_ms:
  dst2src_mean_piat_ms:
  dst2src_stddev_piat_ms:
  dst2src_max_piat_ms:
  bidirectional_syn_packets:
  bidirectional_cwr_packets:
  bidirectional_ece_packets:
  bidirectional_urg_packets:
  bidirectional_ack_packets:
  bidirectional_psh_packets:
  bidirectional_rst_packets:
  bidirectional_fin_packets:
  src2dst_syn_packets:
  src2dst_cwr_packets:
  src2dst_ece_packets:
  src2dst_urg_packets:
  src2dst_ack_packets:
  src2dst_psh_packets:
  src2dst_rst_packets:
  src2dst_fin_packets:
  dst2src_syn_packets:
  dst2src_cwr_packets:
  dst2src_ece_packets:
  dst2src_urg_packets:
  dst2src_ack_packets:
  dst2src_psh_packets:
  dst2src_rst_packets:
  dst2src_fin_packets:
  splt_direction: {role: ignored, why: a list in one cell}
  splt_ps: {role: ignored, why: a list in one cell}
  splt_piat_ms: {role: ignored, why: a list in one cell}
  # The first packets, as we read them from a capture.
  splt_direction_1:
  splt_direction_2:
  splt_direction_3:
  splt_direction_4:
  splt_direction_5:
  splt_direction_6:
  splt_direction_7:
  splt_direction_8:
  splt_direction_9:
  splt_direction_10:
  splt_ps_1:
  splt_ps_2:
  splt_ps_3:
  splt_ps_4:
  splt_ps_5:
  splt_ps_6:
  splt_ps_7:
  splt_ps_8:
  splt_ps_9:
  splt_ps_10:
  splt_piat_ms_1:
  splt_piat_ms_2:
  splt_piat_ms_3:
  splt_piat_ms_4:
  splt_piat_ms_5:
  splt_piat_ms_6:
  splt_piat_ms_7:
  splt_piat_ms_8:
  splt_piat_ms_9:
  splt_piat_ms_10:
  # With dissection.
  application_name:
  application_category_name:
  application_is_guessed:
  requested_server_name: {role: ignored, why: "names a host or its software"}
  client_fingerprint: {role: ignored, why: "names a host or its software"}
  server_fingerprint: {role: ignored, why: "names a host or its software"}
  user_agent: {role: ignored, why: "names a host or its software"}
  content_type:
  # With system visibility.
  system_process_pid: identifier
  system_process_name: {role: ignored, why: "names a host or its software"}
  system_browser_tab: {role: ignored, why: "names a host or its software"}

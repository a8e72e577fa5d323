title: The flow events of Suricata's eve.json
source: https://github.com/OISF/suricata/blob/00beeef0314a5fdd77c2c375022187e6e3f92e71/src/output-json-flow.c
checked: description
signature: [flow.pkts_toserver, flow.bytes_toserver]
sparse: true
columns:
  # The flow's start goes before timestamp, which tells when the event was written.
  flow.start: time
  timestamp: time
  flow_id: identifier
  parent_id: identifier
  community_id: identifier
  in_iface: identifier
  host: identifier
  vlan: identifier
  pcap_cnt: identifier
  pcap_filename: identifier
  event_type: {role: ignored, why: the same in every flow}
  src_ip: source address
  src_port: source port
  dest_ip: destination address
  dest_port: destination port
  proto:
  icmp_type:
  icmp_code:
  response_icmp_type:
  response_icmp_code:
  app_proto:
  app_proto_ts:
  app_proto_tc:
  app_proto_orig:
  app_proto_expected:
  flow.pkts_toserver:
  flow.pkts_toclient:
  flow.bytes_toserver:
  flow.bytes_toclient:
  flow.end: identifier
  flow.age:
  flow.state:
  flow.reason:
  flow.alerted: {role: ignored, why: "Suricata's own verdict"}
  flow.action: {role: ignored, why: "Suricata's own verdict"}
  flow.bypass: {role: ignored, why: "Suricata's own verdict"}
  metadata.flowbits: {role: ignored, why: "Suricata's own verdict"}
  flow.emergency: {role: ignored, why: the sensor's state}
  flow.wrong_thread: {role: ignored, why: the sensor's state}
  ether.src_macs: identifier
  ether.dest_macs: identifier
  # Hexadecimal without a prefix, so that 12 and 1b are of one kind.
  tcp.tcp_flags: {type: text}
  tcp.tcp_flags_ts: {type: text}
  tcp.tcp_flags_tc: {type: text}
  tcp.syn:
  tcp.fin:
  tcp.rst:
  tcp.psh:
  tcp.ack:
  tcp.urg:
  tcp.ecn:
  tcp.cwr:
  tcp.state:
  tcp.gap_ts:
  tcp.gap_tc:

title: Edge-IIoTset, a row per packet
source: https://ieee-dataport.org/documents/edge-iiotset-new-comprehensive-realistic-cyber-security-dataset-iot-and-iiot-applications
checked: real header
signature: [ip.src_host, arp.dst.proto_ipv4]
columns:
  # It has a year and a time of day but no date, so it cannot order the rows.
  frame.time: identifier
  # A field that a packet lacks is 0 or 0.0, in addresses and texts too.
  ip.src_host: source address
  ip.dst_host: destination address
  arp.dst.proto_ipv4: identifier
  arp.opcode:
  arp.hw.size:
  arp.src.proto_ipv4: identifier
  icmp.checksum:
  icmp.seq_le:
  icmp.transmit_timestamp: identifier
  icmp.unused:
  http.file_data: {role: ignored, why: "payload, not a flow statistic"}
  http.content_length:
  http.request.uri.query: {role: ignored, why: "payload, not a flow statistic"}
  http.request.method: {type: text}
  http.referer: {role: ignored, why: "payload, not a flow statistic"}
  http.request.full_uri: {role: ignored, why: "payload, not a flow statistic"}
  http.request.version: {type: text}
  http.response:
  http.tls_port:
  tcp.ack:
  tcp.ack_raw: identifier
  tcp.checksum:
  tcp.connection.fin:
  tcp.connection.rst:
  tcp.connection.syn:
  tcp.connection.synack:
  tcp.dstport: destination port
  tcp.flags:
  tcp.flags.ack:
  tcp.len:
  tcp.options: {role: ignored, why: "payload, not a flow statistic"}
  tcp.payload: {role: ignored, why: "payload, not a flow statistic"}
  tcp.seq:
  tcp.srcport: source port
  udp.port: identifier
  udp.stream: identifier
  udp.time_delta:
  dns.qry.name: {role: ignored, why: "names a host or its software"}
  dns.qry.name.len:
  dns.qry.qu:
  dns.qry.type:
  dns.retransmission:
  dns.retransmit_request:
  dns.retransmit_request_in: identifier
  mqtt.conack.flags: {type: text}
  mqtt.conflag.cleansess:
  mqtt.conflags:
  mqtt.hdrflags:
  mqtt.len:
  mqtt.msg_decoded_as:
  mqtt.msg: {role: ignored, why: "payload, not a flow statistic"}
  mqtt.msgtype:
  mqtt.proto_len:
  mqtt.protoname: {type: text}
  mqtt.topic: {type: text}
  mqtt.topic_len:
  mqtt.ver:
  mbtcp.len:
  mbtcp.trans_id: identifier
  mbtcp.unit_id:
  Attack_label: flag
  Attack_type: label

title: Zeek's conn.log, as TSV or JSON
source: https://docs.zeek.org/en/v8.2.0/scripts/base/protocols/conn/main.zeek.html
checked: real file
signature: [conn_state, orig_pkts, resp_pkts]
sparse: true
columns:
  ts: time
  uid: identifier
  id.orig_h: source address
  id.orig_p: source port
  id.resp_h: destination address
  id.resp_p: destination port
  proto:
  service:
  duration:
  orig_bytes:
  resp_bytes:
  conn_state:
  local_orig: {type: text}
  local_resp: {type: text}
  missed_bytes:
  history:
  orig_pkts:
  orig_ip_bytes:
  resp_pkts:
  resp_ip_bytes:
  tunnel_parents: identifier
  ip_proto:
  # Added by optional scripts.
  ip_proto_name:
  orig_l2_addr: identifier
  resp_l2_addr: identifier
  vlan: identifier
  inner_vlan: identifier
  community_id: identifier

title: UNSW-NB15, the four raw files
source: https://research.unsw.edu.au/projects/unsw-nb15-dataset
checked: real header
signature: [sttl, ct_state_ttl, smeansz]
headerless:
  widths: [47, 49]
  cells: {srcip: '[\d.]+', dstip: '[\d.]+', proto: '[a-z\d][\w./+-]*', Stime: '\d{10}'}
columns:
  srcip: source address
  sport: source port
  dstip: destination address
  dsport: destination port
  proto:
  state:
  dur:
  sbytes:
  dbytes:
  sttl:
  dttl:
  sloss:
  dloss:
  service:
  Sload:
  Dload:
  Spkts:
  Dpkts:
  swin:
  dwin:
  stcpb:
  dtcpb:
  smeansz:
  dmeansz:
  trans_depth:
  res_bdy_len:
  Sjit:
  Djit:
  Stime: time
  Ltime: identifier
  Sintpkt:
  Dintpkt:
  tcprtt:
  synack:
  ackdat:
  is_sm_ips_ports:
  ct_state_ttl:
  ct_flw_http_mthd:
  is_ftp_login:
  ct_ftp_cmd:
  ct_srv_src:
  ct_srv_dst:
  ct_dst_ltm:
  ct_src_ltm:
  ct_src_dport_ltm:
  ct_dst_sport_ltm:
  ct_dst_src_ltm:
  attack_cat: label
  Label: flag
spellings: {Backdoors: Backdoor}

title: Bot-IoT, the full set and its 5% extracts
source: https://research.unsw.edu.au/projects/bot-iot-dataset
checked: real header
signature: [seq, stddev]
headerless:
  widths: [32, 35]
  cells: {pkSeqID: '\d+', stime: '\d{10}(\.\d*)?', proto: '[a-z][\w-]*', ltime: '\d{10}(\.\d*)?'}
columns:
  pkSeqID: identifier
  stime: time
  flgs:
  proto:
  saddr: source address
  sport: source port
  daddr: destination address
  dport: destination port
  pkts:
  bytes:
  state:
  ltime: identifier
  seq: identifier
  dur:
  mean:
  stddev:
  smac: identifier
  dmac: identifier
  sum:
  min:
  max:
  soui: identifier
  doui: identifier
  sco: identifier
  dco: identifier
  spkts:
  dpkts:
  sbytes:
  dbytes:
  rate:
  srate:
  drate:
  attack: flag
  category: label
  subcategory: second label
  # In the 5% extracts only, which have a header.
  flgs_number:
  proto_number:
  state_number:
  TnBPSrcIP:
  TnBPDstIP:
  TnP_PSrcIP:
  TnP_PDstIP:
  TnP_PerProto:
  TnP_Per_Dport:
  AR_P_Proto_P_SrcIP:
  AR_P_Proto_P_DstIP:
  N_IN_Conn_P_DstIP:
  N_IN_Conn_P_SrcIP:
  AR_P_Proto_P_Sport:
  AR_P_Proto_P_Dport:
  Pkts_P_State_P_Protocol_P_DestIP:
  Pkts_P_State_P_Protocol_P_SrcIP:

title: Argus flows as ra prints them, also 5G-NIDD
source: https://github.com/openargus/clients
checked: description
signature: [Dur, TotPkts, TotBytes]
columns:
  # ra prints whichever fields are asked for. These are the common ones.
  SrcId: identifier
  Rank: identifier
  Seq: identifier
  Offset: identifier
  AutoId: identifier
  StartTime: time
  LastTime: identifier
  IdleTime: {role: ignored, why: "measured against the clock, not within the flow"}
  Trans:
  Flgs:
  Dur:
  RunTime:
  Mean:
  StdDev:
  Sum:
  Min:
  Max:
  Proto:
  SrcAddr: source address
  Sport: source port
  Dir:
  DstAddr: destination address
  Dport: destination port
  State:
  Cause:
  SrcMac: identifier
  DstMac: identifier
  SrcOui: identifier
  DstOui: identifier
  sCo: identifier
  dCo: identifier
  sVid: identifier
  dVid: identifier
  sVlan: identifier
  dVlan: identifier
  sMpls: identifier
  dMpls: identifier
  sIpId: identifier
  dIpId: identifier
  sTos:
  dTos:
  sDSb: {type: text}
  dDSb: {type: text}
  sTtl:
  dTtl:
  sHops:
  dHops:
  TotPkts:
  SrcPkts:
  DstPkts:
  TotBytes:
  SrcBytes:
  DstBytes:
  SAppBytes:
  DAppBytes:
  sMeanPktSz:
  dMeanPktSz:
  sMaxPktSz:
  dMaxPktSz:
  sMinPktSz:
  dMinPktSz:
  Load:
  SrcLoad:
  DstLoad:
  Loss:
  SrcLoss:
  DstLoss:
  pLoss:
  pSrcLoss:
  pDstLoss:
  SrcGap:
  DstGap:
  Rate:
  SrcRate:
  DstRate:
  SIntPkt:
  DIntPkt:
  SIntPktAct:
  DIntPktAct:
  SIntPktIdl:
  DIntPktIdl:
  SrcJitter:
  DstJitter:
  SrcWin:
  DstWin:
  SrcTCPBase:
  DstTCPBase:
  TcpRtt:
  SynAck:
  AckDat:
  srcUdata: {role: ignored, why: "payload, not a flow statistic"}
  dstUdata: {role: ignored, why: "payload, not a flow statistic"}
  # 5G-NIDD names the attack in a column of its own, which goes before Argus's Label.
  Attack Type: label
  Attack Tool: second label
  Label: label

title: nfdump's CSV with the long names of 1.7
source: https://github.com/phaag/nfdump/blob/04a08a882139506c32a901ca58cca1ec64272737/src/output/output_csv.c
checked: description
signature: [firstSeen, proto, srcAddr, dstPort]
columns:
  # The default columns.
  firstSeen: time
  duration: {type: number}
  proto:
  srcAddr: source address
  srcPort: source port
  dstAddr: destination address
  dstPort: destination port
  packets:
  bytes:
  flows:
  # Those that a format can add.
  lastSeen: identifier
  received: identifier
  inPackets:
  inBytes:
  outPackets:
  outBytes:
  icmpType:
  icmpCode:
  flags: {type: text}
  fwdStatus:
  tos:
  srcTos:
  dstTos:
  bps:
  pps:
  bpp:
  direction:
  biDirection:
  endReason:
  minTTL:
  maxTTL:
  clientLatency:
  serverLatency:
  appLatency:
  count: identifier
  Ident: identifier
  engine: identifier
  exporterID: identifier
  flowID: identifier
  input: identifier
  output: identifier
  inIfName: identifier
  outIfName: identifier
  srcMask: identifier
  dstMask: identifier
  srcNet: identifier
  dstNet: identifier
  srcVlan: identifier
  dstVlan: identifier
  srcAS: identifier
  dstAS: identifier
  nextAS: identifier
  prevAS: identifier
  nextIP: identifier
  bgpNextIP: identifier
  routerIP: identifier
  inSrcMac: identifier
  outDstMac: identifier
  inDstMac: identifier
  outSrcMac: identifier
  srcGeo: identifier
  dstGeo: identifier
  mplsLabel1: identifier
  mplsLabel2: identifier
  mplsLabel3: identifier
  mplsLabel4: identifier
  mplsLabel5: identifier
  mplsLabel6: identifier
  mplsLabel7: identifier
  mplsLabel8: identifier
  mplsLabel9: identifier
  mplsLabel10: identifier

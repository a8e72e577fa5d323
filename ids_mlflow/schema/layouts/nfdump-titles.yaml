title: nfdump's printed column titles
source: https://github.com/phaag/nfdump/blob/00015298a206f0f1dedb3068b9e78ea41d7f92ad/src/output/output_fmt.c
checked: description
signature: [Date first seen, Proto]
columns:
  Date first seen: time
  Date last seen: identifier
  Date flow received: identifier
  # A duration may be printed as a clock, and a count as 8.3 M.
  Duration: {type: number}
  Proto:
  Src IP Addr: source address
  Src Pt: source port
  Dst IP Addr: destination address
  Dst Pt: destination port
  "Src IP Addr:Port": identifier
  "Dst IP Addr:Port": identifier
  Packets: {type: number}
  Bytes: {type: number}
  In Pkt: {type: number}
  Out Pkt: {type: number}
  In Byte: {type: number}
  Out Byte: {type: number}
  bps: {type: number}
  pps: {type: number}
  Bpp: {type: number}
  Flows:
  Flags: {type: text}
  Tos:
  STos:
  DTos:
  ICMP-T:
  ICMP-C:
  Dir:
  Fwd:
  Input: identifier
  Output: identifier
  Src AS: identifier
  Dst AS: identifier
  SMask: identifier
  DMask: identifier
  SVlan: identifier
  DVlan: identifier
  Next-hop IP: identifier
  BGP next-hop IP: identifier
  Router IP: identifier
  Exp ID: identifier
  engine: identifier
  In src MAC Addr: identifier
  Out dst MAC Addr: identifier
  In dst MAC Addr: identifier
  Out src MAC Addr: identifier

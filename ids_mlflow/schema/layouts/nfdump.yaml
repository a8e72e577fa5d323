title: nfdump's CSV with the short names of 1.6
source: https://github.com/phaag/nfdump
checked: real header
signature: [td, pr, ipkt, ibyt]
columns:
  ts: time
  te: identifier
  td:
  sa: source address
  da: destination address
  sp: source port
  dp: destination port
  pr:
  flg: {type: text}
  fwd:
  stos:
  ipkt:
  ibyt:
  opkt:
  obyt:
  in: identifier
  out: identifier
  sas: identifier
  das: identifier
  smk: identifier
  dmk: identifier
  dtos:
  dir:
  nh: identifier
  nhb: identifier
  svln: identifier
  dvln: identifier
  ismc: identifier
  odmc: identifier
  idmc: identifier
  osmc: identifier
  mpls1: identifier
  mpls2: identifier
  mpls3: identifier
  mpls4: identifier
  mpls5: identifier
  mpls6: identifier
  mpls7: identifier
  mpls8: identifier
  mpls9: identifier
  mpls10: identifier
  cl:
  sl:
  al:
  ra: identifier
  eng: identifier
  exid: identifier
  tr: identifier

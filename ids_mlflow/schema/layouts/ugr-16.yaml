title: UGR'16
source: https://nesg.ugr.es/nesg-ugr16/
checked: real header
signature: [te, flg, pkt, byt]
headerless:
  widths: [12, 13]
  cells: {te: '\d{4}-\d\d-\d\d \d\d:\d\d:\d\d', td: '[\d.]+', sa: '[\d.]+', da: '[\d.]+', flg: '[.UAPRSF]{6}|0x[\da-f]+'}
columns:
  # The flow's end, which is the only time in these files.
  te: time
  td:
  sa: source address
  da: destination address
  sp: source port
  dp: destination port
  pr:
  flg: {type: text}
  fwd:
  stos:
  pkt:
  byt:
  label: label
# No flow is labelled normal. Background is all that was not found to be an attack, and stands in.
spellings: {background: Normal}

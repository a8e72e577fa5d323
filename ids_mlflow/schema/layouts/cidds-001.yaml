title: CIDDS-001
source: https://www.hs-coburg.de/cidds
checked: real header
signature: [Date first seen, Proto, attackType]
columns:
  Date first seen: time
  Duration:
  Proto:
  Src IP Addr: source address
  Src Pt: source port
  Dst IP Addr: destination address
  Dst Pt: destination port
  Packets: {type: number}
  Bytes: {type: number}
  Flows:
  Flags: {type: text}
  Tos:
  # normal, attacker, victim, suspicious or unknown. Flows of both attacker and victim are attacks.
  class: flag
  # --- in all flows but those of an attack.
  attackType: label
  attackID: second label
  attackDescription: second label
unlabelled: [unknown, suspicious]

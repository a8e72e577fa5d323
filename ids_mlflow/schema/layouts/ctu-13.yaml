title: CTU-13 and other labelled binetflow files
source: https://www.stratosphereips.org/datasets-ctu13
checked: real header
extends: argus
signature: [StartTime, Dir, TotPkts, SrcBytes, Label]
columns: {}
# A label reads like flow=From-Botnet-V46-UDP-DNS. No pattern here matches Abnormal.
families:
  "*Botnet*": Botnet
  "Normal*": Normal
  "*=Normal*": Normal
  "*From-Normal*": Normal
  "*To-Normal*": Normal
# The university's other traffic, which nobody examined.
unlabelled: ["*Background*"]

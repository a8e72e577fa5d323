title: ISCX IDS 2012, as XML or converted to CSV
source: https://www.unb.ca/cic/datasets/ids.html
checked: real header
signature: [totalSourceBytes, totalDestinationBytes]
columns:
  generated: {role: ignored, why: time of export}
  appName:
  totalSourceBytes:
  totalDestinationBytes:
  totalDestinationPackets:
  sensorInterfaceId: identifier
  totalSourcePackets:
  sourcePayloadAsBase64: {role: ignored, why: "payload, not a flow statistic"}
  sourcePayloadAsUTF: {role: ignored, why: "payload, not a flow statistic"}
  destinationPayloadAsBase64: {role: ignored, why: "payload, not a flow statistic"}
  destinationPayloadAsUTF: {role: ignored, why: "payload, not a flow statistic"}
  direction:
  sourceTCPFlagsDescription:
  destinationTCPFlagsDescription:
  source: source address
  protocolName:
  sourcePort: source port
  destination: destination address
  destinationPort: destination port
  startTime: {role: ignored, why: in one file only}
  startDateTime: time
  stopDateTime: identifier
  Tag: label
  # What some conversions call Tag.
  Label: label
# By file name, because a file can begin with flows of the evening before.
attack_by_file:
  jun13: Infiltration
  jun14: HTTP DoS
  jun15: DDoS
  jun17: Brute-force SSH
chronology: [Jun11, Jun12, Jun13, Jun14, Jun15, Jun16, Jun17]
day_first: false

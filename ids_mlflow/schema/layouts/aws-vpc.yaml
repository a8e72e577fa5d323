title: AWS VPC flow logs
source: https://docs.aws.amazon.com/vpc/latest/userguide/flow-log-records.html
checked: description
signature: [interface-id, srcaddr, dstaddr]
headerless:
  widths: [14]
  cells: {version: '2', interface-id: 'eni-\w+', log-status: 'OK|NODATA|SKIPDATA'}
columns:
  # The default format.
  version:
  account-id: identifier
  interface-id: identifier
  srcaddr: source address
  dstaddr: destination address
  srcport: source port
  dstport: destination port
  protocol:
  packets:
  bytes:
  start: time
  end: identifier
  action:
  log-status:
  # What a custom format can add, up to version 5.
  vpc-id: identifier
  subnet-id: identifier
  instance-id: identifier
  tcp-flags:
  type:
  pkt-srcaddr: identifier
  pkt-dstaddr: identifier
  region: identifier
  az-id: identifier
  sublocation-type: identifier
  sublocation-id: identifier
  pkt-src-aws-service:
  pkt-dst-aws-service:
  flow-direction:
  traffic-path: {type: text}

title: KDD Cup 99 and NSL-KDD
source: https://kdd.ics.uci.edu/databases/kddcup99/kddcup99.html
checked: real file
signature: [src_bytes, dst_host_srv_count]
headerless:
  widths: [41, 42, 43]
  cells: {protocol_type: 'tcp|udp|icmp'}
columns:
  duration:
  protocol_type:
  service:
  flag:
  src_bytes:
  dst_bytes:
  land:
  wrong_fragment:
  urgent:
  hot:
  num_failed_logins:
  logged_in:
  num_compromised:
  root_shell:
  su_attempted:
  num_root:
  num_file_creations:
  num_shells:
  num_access_files:
  num_outbound_cmds:
  is_host_login:
  is_guest_login:
  count:
  srv_count:
  serror_rate:
  srv_serror_rate:
  rerror_rate:
  srv_rerror_rate:
  same_srv_rate:
  diff_srv_rate:
  srv_diff_host_rate:
  dst_host_count:
  dst_host_srv_count:
  dst_host_same_srv_rate:
  dst_host_diff_srv_rate:
  dst_host_same_src_port_rate:
  dst_host_srv_diff_host_rate:
  dst_host_serror_rate:
  dst_host_srv_serror_rate:
  dst_host_rerror_rate:
  dst_host_srv_rerror_rate:
  label: label
  difficulty: second label
  # The label in NSL-KDD's ARFF files.
  class: label
  # What common copies call the difficulty.
  level: second label
  last_flag: second label
  success_pred: second label
families:
  normal: Normal
  ipsweep: Probe
  nmap: Probe
  portsweep: Probe
  satan: Probe
  mscan: Probe
  saint: Probe
  back: DoS
  land: DoS
  neptune: DoS
  pod: DoS
  smurf: DoS
  teardrop: DoS
  apache2: DoS
  mailbomb: DoS
  processtable: DoS
  udpstorm: DoS
  buffer_overflow: U2R
  loadmodule: U2R
  perl: U2R
  rootkit: U2R
  httptunnel: U2R
  ps: U2R
  sqlattack: U2R
  xterm: U2R
  ftp_write: R2L
  guess_passwd: R2L
  imap: R2L
  multihop: R2L
  phf: R2L
  spy: R2L
  warezclient: R2L
  warezmaster: R2L
  named: R2L
  sendmail: R2L
  snmpgetattack: R2L
  snmpguess: R2L
  worm: R2L
  xlock: R2L
  xsnoop: R2L
# The contest's matrix.
costs:
  Normal: {Normal: 0, Probe: 1, DoS: 2, U2R: 2, R2L: 2}
  Probe: {Normal: 1, Probe: 0, DoS: 2, U2R: 2, R2L: 2}
  DoS: {Normal: 2, Probe: 1, DoS: 0, U2R: 2, R2L: 2}
  U2R: {Normal: 3, Probe: 2, DoS: 2, U2R: 0, R2L: 2}
  R2L: {Normal: 4, Probe: 2, DoS: 2, U2R: 2, R2L: 0}

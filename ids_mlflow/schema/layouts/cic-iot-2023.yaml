title: CIC-IoT-2023, with 46 features or 39
source: https://www.unb.ca/cic/datasets/iotdataset-2023.html
checked: real header
signature: [Header_Length, Tot sum, Tot size]
columns:
  flow_duration:
  Header_Length:
  Protocol Type:
  Duration:
  Time_To_Live:
  Rate:
  Srate:
  Drate:
  fin_flag_number:
  syn_flag_number:
  rst_flag_number:
  psh_flag_number:
  ack_flag_number:
  ece_flag_number:
  cwr_flag_number:
  ack_count:
  syn_count:
  fin_count:
  urg_count:
  rst_count:
  HTTP:
  HTTPS:
  DNS:
  Telnet:
  SMTP:
  SSH:
  IRC:
  TCP:
  UDP:
  DHCP:
  ARP:
  ICMP:
  IGMP:
  IPv:
  LLC:
  Tot sum:
  Min:
  Max:
  AVG:
  Std:
  Tot size:
  IAT:
  Number:
  Magnitue:
  Radius:
  Covariance:
  Variance:
  Weight:
  label: label
spellings: {BenignTraffic: Benign}
# The 33 attacks in their seven categories.
families:
  "DDoS-*": DDoS
  "DoS-*": DoS
  "Mirai-*": Mirai
  "Recon-*": Recon
  VulnerabilityScan: Recon
  DNS_Spoofing: Spoofing
  MITM-ArpSpoofing: Spoofing
  Backdoor_Malware: Web-based
  BrowserHijacking: Web-based
  CommandInjection: Web-based
  SqlInjection: Web-based
  Uploading_Attack: Web-based
  XSS: Web-based
  DictionaryBruteForce: Brute Force

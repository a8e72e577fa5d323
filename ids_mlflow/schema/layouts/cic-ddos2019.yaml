title: CIC-DDoS2019
source: https://www.unb.ca/cic/datasets/ddos-2019.html
checked: real header
extends: cicflowmeter
signature: [Total Fwd Packets, Inbound]
columns:
  "Unnamed: 0": identifier
  SimillarHTTP: {role: ignored, why: "payload, not a flow statistic"}
  Inbound:
# The two days name the same attacks differently.
spellings:
  DrDoS_DNS: DNS
  DrDoS_LDAP: LDAP
  DrDoS_MSSQL: MSSQL
  DrDoS_NetBIOS: NetBIOS
  DrDoS_NTP: NTP
  DrDoS_SNMP: SNMP
  DrDoS_SSDP: SSDP
  DrDoS_UDP: UDP
  UDP-lag: UDPLag

title: CICFlowMeter's output, in any version's spelling
source: https://www.unb.ca/cic/datasets/ids-2018.html
checked: real file
columns:
  Flow ID: identifier
  Src IP: source address
  Source IP: source address
  Src Port: source port
  Source Port: source port
  Dst IP: destination address
  Destination IP: destination address
  Timestamp: time
  # The features as CSE-CIC-IDS2018 spells them. The other versions' names are synonyms.
  Dst Port: destination port
  Protocol:
  Flow Duration:
  Tot Fwd Pkts:
  Tot Bwd Pkts:
  TotLen Fwd Pkts:
  TotLen Bwd Pkts:
  Fwd Pkt Len Max:
  Fwd Pkt Len Min:
  Fwd Pkt Len Mean:
  Fwd Pkt Len Std:
  Bwd Pkt Len Max:
  Bwd Pkt Len Min:
  Bwd Pkt Len Mean:
  Bwd Pkt Len Std:
  Flow Byts/s:
  Flow Pkts/s:
  Flow IAT Mean:
  Flow IAT Std:
  Flow IAT Max:
  Flow IAT Min:
  Fwd IAT Tot:
  Fwd IAT Mean:
  Fwd IAT Std:
  Fwd IAT Max:
  Fwd IAT Min:
  Bwd IAT Tot:
  Bwd IAT Mean:
  Bwd IAT Std:
  Bwd IAT Max:
  Bwd IAT Min:
  Fwd PSH Flags:
  Bwd PSH Flags:
  Fwd URG Flags:
  Bwd URG Flags:
  Fwd Header Len:
  Bwd Header Len:
  Fwd Pkts/s:
  Bwd Pkts/s:
  Pkt Len Min:
  Pkt Len Max:
  Pkt Len Mean:
  Pkt Len Std:
  Pkt Len Var:
  FIN Flag Cnt:
  SYN Flag Cnt:
  RST Flag Cnt:
  PSH Flag Cnt:
  ACK Flag Cnt:
  URG Flag Cnt:
  CWE Flag Count:
  ECE Flag Cnt:
  Down/Up Ratio:
  Pkt Size Avg:
  Fwd Seg Size Avg:
  Bwd Seg Size Avg:
  Fwd Byts/b Avg:
  Fwd Pkts/b Avg:
  Fwd Blk Rate Avg:
  Bwd Byts/b Avg:
  Bwd Pkts/b Avg:
  Bwd Blk Rate Avg:
  Subflow Fwd Pkts:
  Subflow Fwd Byts:
  Subflow Bwd Pkts:
  Subflow Bwd Byts:
  Init Fwd Win Byts:
  Init Bwd Win Byts:
  Fwd Act Data Pkts:
  Fwd Seg Size Min:
  Active Mean:
  Active Std:
  Active Max:
  Active Min:
  Idle Mean:
  Idle Std:
  Idle Max:
  Idle Min:
  Label: label
# From the names of 2018 to those of 2017, where the attack is the same.
spellings:
  DoS attacks-Hulk: DoS Hulk
  DoS attacks-GoldenEye: DoS GoldenEye
  DoS attacks-Slowloris: DoS slowloris
  DoS attacks-SlowHTTPTest: DoS Slowhttptest
  DDoS attacks-LOIC-HTTP: DDoS
  FTP-BruteForce: FTP-Patator
  SSH-Bruteforce: SSH-Patator
  Brute Force -Web: Web Attack - Brute Force
  Brute Force -XSS: Web Attack - XSS
  SQL Injection: Web Attack - Sql Injection
  Infilteration: Infiltration
families:
  DDOS attack-HOIC: DDoS
  DDOS attack-LOIC-UDP: DDoS
  Web Attack - Brute Force: Web Attack
  Web Attack - XSS: Web Attack
  Web Attack - Sql Injection: Web Attack
day_first: true

"""The features of CICFlowMeter, whose versions spell them differently."""

# A line per feature: its name in CSE-CIC-IDS2018, then in CIC-IDS-2017 and in version 4.
_FEATURES = """\
Dst Port | Destination Port
Protocol
Flow Duration
Tot Fwd Pkts | Total Fwd Packets | Total Fwd Packet
Tot Bwd Pkts | Total Backward Packets | Total Bwd packets
TotLen Fwd Pkts | Total Length of Fwd Packets | Total Length of Fwd Packet
TotLen Bwd Pkts | Total Length of Bwd Packets | Total Length of Bwd Packet
Fwd Pkt Len Max | Fwd Packet Length Max
Fwd Pkt Len Min | Fwd Packet Length Min
Fwd Pkt Len Mean | Fwd Packet Length Mean
Fwd Pkt Len Std | Fwd Packet Length Std
Bwd Pkt Len Max | Bwd Packet Length Max
Bwd Pkt Len Min | Bwd Packet Length Min
Bwd Pkt Len Mean | Bwd Packet Length Mean
Bwd Pkt Len Std | Bwd Packet Length Std
Flow Byts/s | Flow Bytes/s
Flow Pkts/s | Flow Packets/s
Flow IAT Mean
Flow IAT Std
Flow IAT Max
Flow IAT Min
Fwd IAT Tot | Fwd IAT Total
Fwd IAT Mean
Fwd IAT Std
Fwd IAT Max
Fwd IAT Min
Bwd IAT Tot | Bwd IAT Total
Bwd IAT Mean
Bwd IAT Std
Bwd IAT Max
Bwd IAT Min
Fwd PSH Flags
Bwd PSH Flags
Fwd URG Flags
Bwd URG Flags
Fwd Header Len | Fwd Header Length | Fwd Header Length.1
Bwd Header Len | Bwd Header Length
Fwd Pkts/s | Fwd Packets/s
Bwd Pkts/s | Bwd Packets/s
Pkt Len Min | Min Packet Length | Packet Length Min
Pkt Len Max | Max Packet Length | Packet Length Max
Pkt Len Mean | Packet Length Mean
Pkt Len Std | Packet Length Std
Pkt Len Var | Packet Length Variance
FIN Flag Cnt | FIN Flag Count
SYN Flag Cnt | SYN Flag Count
RST Flag Cnt | RST Flag Count
PSH Flag Cnt | PSH Flag Count
ACK Flag Cnt | ACK Flag Count
URG Flag Cnt | URG Flag Count
CWE Flag Count | CWR Flag Count
ECE Flag Cnt | ECE Flag Count
Down/Up Ratio
Pkt Size Avg | Average Packet Size
Fwd Seg Size Avg | Avg Fwd Segment Size | Fwd Segment Size Avg
Bwd Seg Size Avg | Avg Bwd Segment Size | Bwd Segment Size Avg
Fwd Byts/b Avg | Fwd Avg Bytes/Bulk | Fwd Bytes/Bulk Avg
Fwd Pkts/b Avg | Fwd Avg Packets/Bulk | Fwd Packet/Bulk Avg
Fwd Blk Rate Avg | Fwd Avg Bulk Rate | Fwd Bulk Rate Avg
Bwd Byts/b Avg | Bwd Avg Bytes/Bulk | Bwd Bytes/Bulk Avg
Bwd Pkts/b Avg | Bwd Avg Packets/Bulk | Bwd Packet/Bulk Avg
Bwd Blk Rate Avg | Bwd Avg Bulk Rate | Bwd Bulk Rate Avg
Subflow Fwd Pkts | Subflow Fwd Packets
Subflow Fwd Byts | Subflow Fwd Bytes
Subflow Bwd Pkts | Subflow Bwd Packets
Subflow Bwd Byts | Subflow Bwd Bytes
Init Fwd Win Byts | Init_Win_bytes_forward | FWD Init Win Bytes
Init Bwd Win Byts | Init_Win_bytes_backward | Bwd Init Win Bytes
Fwd Act Data Pkts | act_data_pkt_fwd
Fwd Seg Size Min | min_seg_size_forward
Active Mean
Active Std
Active Max
Active Min
Idle Mean
Idle Std
Idle Max
Idle Min"""

SPELLINGS = [line.split(" | ") for line in _FEATURES.splitlines()]
COLUMNS = tuple(names[0] for names in SPELLINGS)

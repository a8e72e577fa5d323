title: CIC-IDS-2017
source: https://www.unb.ca/cic/datasets/ids-2017.html
checked: real file
extends: cicflowmeter
signature: [Total Fwd Packets]
columns: {}
# Without these two, the 11 classes of Siddiqi and Pak remain.
families:
  Heartbleed: null
  Infiltration: null
chronology:
  - Monday
  - Tuesday
  - Wednesday
  - Thursday-WorkingHours-Morning
  - Thursday
  - Friday-WorkingHours-Morning
  - Afternoon-PortScan
  - Afternoon-DDos
office_clock_year: 2017

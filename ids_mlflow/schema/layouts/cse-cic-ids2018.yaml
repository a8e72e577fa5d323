title: CSE-CIC-IDS2018
source: https://www.unb.ca/cic/datasets/ids-2018.html
checked: real file
extends: cicflowmeter
signature: [Tot Fwd Pkts]
columns: {}
# The publisher's file names put the day first; other copies put the month first.
chronology:
  - ["14-02-2018", "02-14-2018"]
  - ["15-02-2018", "02-15-2018"]
  - ["16-02-2018", "02-16-2018"]
  - ["20-02-2018", "02-20-2018"]
  - ["21-02-2018", "02-21-2018"]
  - ["22-02-2018", "02-22-2018"]
  - ["23-02-2018", "02-23-2018"]
  - ["28-02-2018", "02-28-2018"]
  - ["01-03-2018", "03-01-2018"]
  - ["02-03-2018", "03-02-2018"]
office_clock_year: 2018

"""Bounds on input, far above real use, past which a file is refused at once."""

MAX_COLUMNS = 2_000
MAX_CLASSES = 500
MAX_LABELS = 5_000  # before they are merged into classes
MAX_LABEL_LENGTH = 200
MAX_UNSET_LENGTH = 100  # of Zeek's mark for an unset cell; a very long one crashes Arrow
MAX_LINE_BYTES = 16 << 20
MAX_LINES_PER_RECORD = 1_000  # a quote that is open for longer is a stray one
MAX_PACKET_BYTES = 256 << 10  # as in libpcap
MAX_NESTING = 20  # of objects and lists in JSON
MAX_DISTINCT_WORDS = 100_000
MAX_UNPACKED_BYTES = 500 << 30
# Flow tables pack 5 to 50 times. The ratio is judged only once a file has grown large.
MAX_PACKING_RATIO = 500
PACKING_RATIO_FROM_BYTES = 64 << 20

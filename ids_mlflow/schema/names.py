"""What a column's name says of it. Names are read as words, of which the last is the noun."""

import re
from functools import lru_cache

from ids_mlflow.readers.words import plain_key
from ids_mlflow.schema.schema import (
    DESTINATION,
    DESTINATION_PORT,
    IDENTIFIER,
    SECOND_LABEL,
    SOURCE,
    SOURCE_PORT,
    TIME,
    Field,
)

ADDRESS, TIMESTAMP, ROW_NUMBER = "address", "timestamp", "row number"


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SOURCE = _set("src source orig origin originator client cli c local sender from")
_DESTINATION = _set("dst dest destination resp responder server remote receiver target to")
_HOST = _set("ip addr address host hostname")
_HARDWARE = _set("mac oui eth ether subnet")
_PORT = _set("port pt")
_CLOCK = _set("timestamp date datetime tsval tsecr")
_EVENT = _set("event log recv received arrival created capture frame record")
_CALENDAR = _set("year month day weekday hour minute")
_BEGIN, _END = _set("start begin first"), _set("end stop last finish")
_NUMBERING = _set("no nr num number index idx")
_ID = _set("id uid uuid guid identifier")
_RECORD = _set("row record line seq sequence serial frame")
_ORIGIN = _set("file filename filepath pcap capture dataset scenario experiment fold split")
_SENSOR = _set("sensor probe exporter interface iface device")
_ENTITY = (
    _RECORD
    | _ORIGIN
    | _SENSOR
    | _set(
        """flow session conn connection community event log stream transaction trans query request
    packet pkt user client account process ip"""
    )
)
# A column that measures or describes an identifier is none itself.
_DURATION = _set("dur duration td elapsed age rtt latency delay delta gap iat interval idle uptime")
_MEASURE = _DURATION | _set(
    """count cnt ct rate len length size byte bytes byts pkts packets mean avg std var min max total
    tot sum entropy ratio unique distinct per diff speed bps pps bandwidth throughput load ttl
    window win jitter"""
)
_PROPERTY = _set(
    """is has same option options flag flags type class category version enabled private internal
    external known ephemeral"""
)
# These only say how a value is written.
_UNIT = _set("ms us ns sec secs seconds milliseconds microseconds nanoseconds millis")
_FORM = _UNIT | _set("int integer str string hex dec raw encoded enc hashed octet utc iso x y")
_TRAFFIC = _set(
    """tcp udp icmp ip arp dns http https ssl tls ssh ftp smb smtp quic dhcp ntp snmp mqtt coap
    modbus dnp can opc mpls vlan domain cipher curve function opcode command method proto protocol
    service app application state history direction dir port pkt packet frag fragment login logged
    flags flg flgs syn ack fin rst psh urg ece cwr tos established land internal external"""
)
_ATTACK = _set("attack malicious malware intrusion anomaly anomalous threat botnet")
_BENIGN = _set("benign normal legit legitimate clean")
_VERDICT = _ATTACK | _set("label labels benign verdict truth alert sid signature severity")
_CLASS = _BENIGN | _set("class category cat family target type binary outcome result y")
_LEXICON = frozenset().union(
    *(words for words in list(vars().values()) if isinstance(words, frozenset)),
    _set("time ts epoch unix seen switched relative"),
    _set("hash key transport level sub detailed name tool code unnamed"),
)
_ABBREVIATIONS = {
    r"(id)?origh|sa": "src ip",
    r"(id)?resph|da": "dst ip",
    r"(id)?origp|sp|sport|spt": "src port",
    r"(id)?respp|dp|ds?port|dpt": "dst port",
    r"sip|saddr": "src ip",
    r"dip|daddr": "dst ip",
    r"[sd]mac": "mac",
    r"stime": "start time",
    r"ltime|te": "end time",
    r"pkseqid|level0|indexlevel\d+|s[lr]?no|unnamed\d*": "row",
    r"tunnelparents": "flow id",
}

# Label columns in order of preference. The vague ones count only if they hold a benign label.
_LABEL_NAMES = """label labels class classlabel classname attackcat attackcategory attacktype
attackname attacklabel attack category type traffictype detailedlabel target outcome isattack
malicious ismalicious tag y""".split()
_VAGUE = _set("category type traffictype outcome tag")
_LAST_RESORT = _set("label labels verdict truth class category family result status activity")


@lru_cache(maxsize=8192)
def words_of(name: str) -> tuple[str, ...]:
    """
    >>> words_of("sourceIPv4Address"), words_of("DSTPORT"), words_of("report")
    (('source', 'ip', 'address'), ('dst', 'port'), ('report',))
    """
    if whole := _spelt_out(plain_key(name)):
        return whole
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    parts = re.findall(r"[^\W\d_]+", re.sub("ipv[46]", " ip ", spaced.lower()))
    split = ((len(part) > 3 and _spelt_out(part)) or _unglued(part) or (part,) for part in parts)
    return (*(word for words in split for word in words),)


def _spelt_out(text: str) -> tuple[str, ...]:
    found = (long for short, long in _ABBREVIATIONS.items() if re.fullmatch(short, text))
    return (*next(found, "").split(),)


@lru_cache(maxsize=8192)
def _unglued(text: str) -> tuple[str, ...] | None:
    """The known words that make up this text, if there are such."""
    if text in _LEXICON:
        return (text,)
    for cut in range(len(text) - 2 if len(text) < 60 else 0, 1, -1):
        if text[:cut] in _LEXICON and (rest := _unglued(text[cut:])):
            return (text[:cut], *rest)
    return None


@lru_cache(maxsize=8192)
def by_name(name: str) -> Field:
    """The role that the name alone settles; else none."""
    if is_label_name(name):
        return Field(name, SECOND_LABEL)
    core = [*words_of(name)]
    counted = len(core) > 1 and core[0] in {"n", *_NUMBERING}
    if (
        not core
        or counted
        or (_MEASURE | _PROPERTY) & {*core}
        or (plain_key(name).startswith("ipv") and len(core) == 1)
    ):
        return Field(name)
    while len(core) > 1 and core[-1] in _FORM:
        core.pop()
    role, why = _end_of_flow(core) or _time(core, name) or _numbering(core, name) or (None, None)
    return Field(name, role, why=why)


def _end_of_flow(core: list[str]) -> tuple[str, str | None] | None:
    ends = _SOURCE | _DESTINATION
    nouns = [word for word in core if word not in ends | {"num", "number", "no"}]
    source, destination = bool(_SOURCE & {*core}), bool(_DESTINATION & {*core})
    if nouns and nouns[-1] in _PORT:
        return (SOURCE_PORT if source else DESTINATION_PORT), None
    if not (nouns[-1] in _HOST | _HARDWARE if nouns else len(core) == 1 and len(core[0]) > 2):
        # In whatever form, as in src_ip_anon or src_port_scaled.
        after = {*nouns[1:]}
        if nouns[1:] and (source or destination) and not after & _TRAFFIC:
            if nouns[0] in _HOST | _HARDWARE:
                return IDENTIFIER, ADDRESS
            if nouns[0] in _PORT and source:
                return IDENTIFIER, SOURCE_PORT
        return None
    if not (nouns or source or destination):
        return None
    if source == destination or _HARDWARE & {*core}:
        return IDENTIFIER, ADDRESS
    return (SOURCE if source else DESTINATION), None


def _time(core: list[str], name: str) -> tuple[str, str | None] | None:
    words, moments = {*core}, _BEGIN | _END
    clocks = {"time", "ts", "epoch", "unix", "relative"}
    if words <= _CALENDAR | {"of", "week"} or core[-1] in ("tsval", "tsecr"):
        return IDENTIFIER, "a part of a timestamp"
    seen = words & moments and words & {"seen", "switched"}
    if (words & _CLOCK or seen) and not words & _TRAFFIC:
        return TIME, None
    # A flow's time is how long it took, as is a time in milliseconds.
    is_time = words & clocks or core[-1] in moments - {"first", "last"}
    says_when = words & (moments | _EVENT | clocks - {"time"}) or words_of(name) == ("time",)
    only_that = words <= clocks | moments | _EVENT | _ENTITY
    return (TIME, None) if is_time and says_when and only_that else None


def _numbering(core: list[str], name: str) -> tuple[str, str | None] | None:
    *rest, noun = core
    if core in (["row"], ["seq"]) or (
        noun in _NUMBERING and ({*rest} & _RECORD if rest else noun in ("no", "nr", "index", "idx"))
    ):
        return IDENTIFIER, ROW_NUMBER
    names_one = noun in ("name", "path", *_NUMBERING) and {*rest[-1:]} & (_ORIGIN | _SENSOR)
    if noun in _ORIGIN or names_one or plain_key(name) in _SENSOR:
        return IDENTIFIER, "tells where a flow was recorded"
    # A cipher's or a function's id is a code of its protocol, and a session's is not.
    is_code = {*rest} & _TRAFFIC and rest[-1] not in _ENTITY
    is_key = noun in ("hash", "key") and {*rest[-1:]} & _ENTITY
    is_id = (noun in _ID and not is_code) or is_key or core == ["tcp", "stream"]
    return (IDENTIFIER, None) if is_id else None


def is_measure(name: str) -> bool:
    return bool(_MEASURE & {*words_of(name)})


def is_duration(name: str) -> bool:
    return bool(_DURATION & {*words_of(name)})


def is_traffic(name: str) -> bool:
    """However well such a column predicts, it describes the flow."""
    return bool((_TRAFFIC | _MEASURE) & {*words_of(name)})


def is_end_time(name: str) -> bool:
    return bool(_END & {*words_of(name)})


def is_label_name(name: str) -> bool:
    """Whether the name alone shows that the column was made from the label."""
    words, key = {*words_of(name)}, plain_key(name)
    if key in _LABEL_NAMES:
        return key not in {*_VAGUE, "y"}
    if words & _MEASURE:
        return False
    labelled = words & {"label", "labels"} and not words & {"flow", *_TRAFFIC}
    finer = re.fullmatch("(sub|attempted)(category|cat|class|type)", key)
    return bool(labelled or finer or "attack" in words)


def label_hint(name: str) -> int:
    """How much the name suggests a label: 2 strongly, 1 a little, 0 not."""
    words = words_of(name)
    strong = _VERDICT & {*words} or words[-1:] == ("class",)
    return 2 if strong else int(bool(_CLASS & {*words}))


def says_benign(name: str) -> bool:
    """Whether a yes in this column means benign."""
    words = {*words_of(name)}
    return bool(words & _ATTACK if words & {"not", "non", "no"} else words & _BENIGN)


def label_rank(name: str) -> int | None:
    """How late this column comes among those that may be the label, if it is one of them."""
    if (key := plain_key(name)) in _LABEL_NAMES:
        return _LABEL_NAMES.index(key)
    return len(_LABEL_NAMES) if is_question(name) else None


def is_question(name: str) -> bool:
    """Whether the name says what a yes means, as do `is_attack` and `normal`."""
    subject = {*words_of(name)} - {"is", "flag", "label", "not", "non", "traffic", "flow"}
    return len(subject) == 1 and subject <= _ATTACK | _BENIGN


def may_be_label(name: str) -> bool:
    """For a table that has no column with a `label_rank`."""
    return bool(_LAST_RESORT & {*words_of(name)[-1:]}) and not is_traffic(name)


def is_vague(name: str) -> bool:
    return plain_key(name) in _VAGUE or (label_rank(name) is None and label_hint(name) < 2)

"""Host context counts the earlier flows, the same way wherever flows are read."""

import numpy as np
import pandas as pd
import pytest
import traffic
from helpers import prepared_from, saved
from hypothesis import given
from hypothesis import strategies as st

from ids_mlflow.errors import DataError, SettingsError
from ids_mlflow.schema import context
from ids_mlflow.schema.clock import SECOND, Clock
from ids_mlflow.schema.context import Context, context_names
from ids_mlflow.schema.reading import frame_chunk
from ids_mlflow.schema.schema import Schema
from ids_mlflow.workflows.stages import settle

NAMES = {"src": "id.orig_h", "dst": "id.resp_h", "port": "id.resp_p"}


def counted(frame, windows=(60,), cuts=(), reply="resp_pkts"):
    counter = Context(Schema.of({"context": windows, "columns": {reply: "feature"}}))
    parts = (frame[a:b] for a, b in zip([0, *cuts], [*cuts, len(frame)], strict=True))
    chunks = [counter.add(frame_chunk(part)) for part in parts]
    names = context_names(windows).items()
    return pd.DataFrame({n: np.concatenate([c.cells[k] for c in chunks]) for k, n in names})


def by_definition(rows, seconds, most):
    clock = np.maximum.accumulate([row["ts"] for row in rows])
    for at, row in enumerate(rows):
        earlier = [rows[j] for j in range(max(at - most, 0), at) if clock[j] > clock[at] - seconds]
        found = {}
        for party, column in NAMES.items():
            own = [other for other in earlier if other[column] == row[column]]
            found[f"{party}_flow_count"] = len(own)
            found[f"{party}_failure_ratio"] = sum(not o["resp_pkts"] for o in own) / (len(own) or 1)
            for peer, key in NAMES.items():
                found[f"{party}_distinct_{peer}s"] = len({other[key] for other in own})
                found[f"{party}_{peer}_flow_count"] = sum(o[key] == row[key] for o in own)
        yield {f"{name}_{seconds}s": value for name, value in found.items()}


FLOWS = st.fixed_dictionaries(
    {
        "ts": st.integers(-8, 8),
        "id.orig_h": st.sampled_from(["10.0.0.1", "10.0.0.2", "::1"]),
        "id.resp_h": st.sampled_from(["10.0.0.1", "10.0.0.3", "10.0.0.4"]),
        "id.resp_p": st.sampled_from([22, 80, 443]),
        "resp_pkts": st.integers(0, 1),
    }
)


@given(
    st.lists(FLOWS, min_size=20, max_size=60),
    st.sets(st.integers(0, 20), max_size=4),
    st.sampled_from([7, 99]),
)
def test_the_counts_are_those_of_the_definition_in_any_chunks(rows, cuts, most):
    rows = [row | {"ts": traffic.START + 2 * at + row["ts"]} for at, row in enumerate(rows)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(context, "MAX_FLOWS", most)
        patch.setattr(context, "_BLOCK", 16)
        found = counted(pd.DataFrame(rows), (5, 30), sorted(cuts))
    wanted = pd.concat([pd.DataFrame(by_definition(rows, s, most)) for s in (5, 30)], axis=1)
    np.testing.assert_allclose(found, wanted[found.columns], rtol=1e-6)


def test_a_flow_without_address_or_time_is_not_counted():
    flows = traffic.scan(5, 0).astype({"ts": str})
    flows.loc[1, "id.orig_h"], flows.loc[3, "ts"] = "-", "noon"
    np.testing.assert_equal([*counted(flows)["dst_flow_count_60s"]], [0, np.nan, 1, np.nan, 2])


def test_a_time_far_out_of_range_is_no_time():
    times = ["2024-03-01T10:00:00", "9999-12-31T00:00:00", "0001-01-01T00:00:00"]
    found = counted(traffic.scan(4, 0).assign(ts=[*times, times[0]]))
    np.testing.assert_equal([*found["dst_flow_count_60s"]], [0, np.nan, np.nan, 1])


def test_other_exporters_names_times_and_refusals():
    columns = {"Start Time": ["2024-03-01 10:00:00", "2024-03-01 10:00:30", "2024-03-01 10:01:10"]}
    columns |= {"SrcAddr": "a", "DstAddr": "b", "Dport": [1, 2, 3], "DstPkts": [5, 0, 0]}
    found = counted(pd.DataFrame(columns), reply="DstPkts")
    assert found["src_distinct_ports_60s"].tolist() == [0, 1, 1]
    assert found["src_failure_ratio_60s"].tolist() == [0, 0, 1]


def gaps(*files):
    clock, elapsed = Clock(), []
    for times in files:
        clock.at_new_file = True
        elapsed += [*clock.advance(traffic.START + np.array(times, float))]
    return (np.diff(elapsed) // SECOND).tolist()


def test_rotated_logs_continue_and_unrelated_ones_do_not():
    assert gaps([0, 3600], [3400, 3605]) == [3600, 0, 5]
    assert gaps([0, 600], [2, 7]) == [600, 86_401, 5]


def test_a_stray_time_in_the_future_holds_the_clock_for_a_hundred_flows():
    found = gaps([0, 10**8, *range(1, 200)])
    assert found[:101] == [86_401, *[0] * 99, 86_401] and set(found[101:]) == {1}


def test_the_split_is_by_time_unless_it_is_said_to_be_leaky(tmp_path):
    data = str(traffic.conn_log(traffic.office(50), tmp_path / "a.log"))
    test = str(traffic.conn_log(traffic.office(60), tmp_path / "b.log"))
    (schema := tmp_path / "schema.yaml").write_text("context: [900, 60]")
    for said in ({"context": "60,900"}, {"schema": schema, "test_data": test}):
        settings, _ = settle({"data": data, **said})
        assert (settings.split, settings.context, settings.leaky) == ("time", (60, 900), False)
    assert settle({"data": data, "schema": schema, "split": "random"})[0].leaky
    with pytest.raises(SettingsError, match="the limit is 6"):
        settle({"data": data, "context": "1,2,3,4,5,6,7"})


def test_unlabelled_rows_count_and_a_test_file_stands_alone(tmp_path):
    flows = traffic.labelled()
    flows.loc[::2, "label"] = "Background"
    train, test = flows[:3000], flows[3000:]
    paths = [traffic.conn_log(part, tmp_path / f"{len(part)}.log") for part in (train, test)]
    table = prepared_from(paths[0], test_data=paths[1], context=60).table
    wanted = pd.concat([counted(train), counted(test)])
    found = pd.DataFrame(table.values, columns=[column.name for column in table.columns])
    np.testing.assert_array_equal(found[wanted.columns], wanted)


def test_a_table_without_addresses_is_refused(tmp_path):
    path = saved(traffic.labelled().drop(columns="id.resp_h"), tmp_path / "flows.csv")
    with pytest.raises(DataError, match="no column is the destination address"):
        prepared_from(path, context=60)
